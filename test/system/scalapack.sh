#!/bin/bash
# ScaLAPACK's level-3 PBLAS testers on two local MPI ranks, with Weft as each rank's BLAS.
# shellcheck disable=SC2317 # the functions are run by `check`
# shellcheck source=test/system/common.sh
. "$(dirname "$0")/common.sh"

testers=$system_libs/scalapack/openmpi-tests/PBLAS
require "$testers/dpb3tst" scalapack-mpi-test

# The ranks talk through shared memory.
mpirun=(timeout 120 mpirun.openmpi -n 2 --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1
    --mca btl "self,vader" --mca oob_tcp_if_include lo)

# The stock input asks for four ranks and half of its problems. This is 1 x 2 and 2 x 1, with all of them.
for_two_ranks() {
    sed -e '/number of process grids/s/.*/2/' -e '/values of P$/s/.*/1 2/' -e '/values of Q$/s/.*/2 1/' \
        -e '/number of tests problems/s/.*/8/' "$1"
}

run_tester() {
    local input=P${1^^}BLAS3TST.dat routine
    for_two_ranks "$testers/$input" >"$input"
    # On these problems the PBLAS build all six routines from these two.
    reaches_weft "$1gemm $1trsm" "${mpirun[@]}" "${on_weft[@]}" WEFT_NUM_THREADS=1 "$testers/$1pb3tst"
    sed -n '/Testing Summary/,$p' output
    refuse '\*\*\* ERROR|\*\*\*\*\* .*FAILED' output
    # The summary's columns are: total, passed, failed, skipped.
    for routine in $(level3_routines "P$1"); do
        grep -iqE "^ *\| +$routine +[0-9]+ +[1-9][0-9]* +0 " output
    done
}

check spb3tst run_tester s
check dpb3tst run_tester d
finish
