#!/bin/bash
# LAPACK's linear-equation tests, with Weft preloaded. Their error exits pass only if the tester's xerbla gets them.
# shellcheck disable=SC2317 # the functions are run by `check`
# shellcheck source=test/system/common.sh
. "$(dirname "$0")/common.sh"

testers=$system_libs/lapack
require "$testers/xlintsts" liblapack-test

run_tester() {
    reaches_weft "$(echo "$1"{gemm,gemv,syrk,trmm,trsm})" "${on_weft[@]}" "$testers/xlintst$1" <"$testers/$1test.in"
    refuse -i 'failed|\*\*\*' output
    grep -q 'passed the tests of the error exits' output
    grep -q 'End of tests' output
}

check xlintsts run_tester s
check xlintstd run_tester d
finish
