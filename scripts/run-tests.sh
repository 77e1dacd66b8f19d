#!/bin/bash
# Runs CMocka programs one after another and ends with their totals.
# Usage: [RUN='emulator and flags'] [TEST_TIMEOUT=seconds] run-tests.sh PROGRAM...
set -u

read -ra emulator <<<"${RUN:-}"
if ((${#emulator[@]})); then
    export TEST_EMULATED=1 TEST_PERCENT=${TEST_PERCENT:-5}
    [[ ${emulator[0]} == *qemu-x86_64* ]] && export TEST_GUARD_SLACK=${TEST_GUARD_SLACK:-64}
fi

log=$(mktemp)
trap 'rm -f "$log"' EXIT

for program in "$@"; do
    echo "== $program"
    start=$SECONDS
    timeout --foreground -k 5 "${TEST_TIMEOUT:-600}" "${emulator[@]}" "$program" 2>&1 </dev/null
    echo "== $program: exit status $? after $((SECONDS - start)) s"
done | tee "$log"

awk -f "$(dirname "$0")/count-tests.awk" "$log"
