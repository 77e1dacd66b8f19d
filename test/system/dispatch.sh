#!/bin/bash
# One x86-64 binary must pick the right instruction set, and run, on whatever CPU QEMU makes up.
# shellcheck disable=SC2317 # the functions are run by `check`
# shellcheck source=test/system/common.sh
. "$(dirname "$0")/common.sh"

require "$(command -v qemu-x86_64)" qemu-user
cc "$root/examples/sgemm.c" -I"$root/include" -L"$build" -lweft -Wl,-rpath,"$build" -o example || exit

# chooses ISA CPU [WEFT_ISA]
chooses() {
    WEFT_VERBOSE=1 WEFT_ISA=${3:-} qemu-x86_64 -cpu "$2,check=off" ./example 2>&1 | tee output
    grep -q "isa $1," output
    grep -qx '139 154' output
}

warns_and_chooses() {
    chooses "$@"
    grep -q "WEFT_ISA=$3" output
}

check 'plain x86-64' chooses generic qemu64
check Nehalem chooses generic Nehalem
check 'Sandy Bridge: AVX without AVX2' chooses generic SandyBridge
check Haswell chooses avx2 Haswell
check 'Haswell without FMA' chooses generic Haswell,-fma
check 'Haswell whose system does not save AVX state' chooses generic Haswell,-xsave
check EPYC chooses avx2 EPYC
check 'WEFT_ISA=generic on Haswell' chooses generic Haswell generic
check 'WEFT_ISA=avx512 on Haswell' warns_and_chooses avx2 Haswell avx512
check 'WEFT_ISA=avx2 on Nehalem' warns_and_chooses generic Nehalem avx2
finish
