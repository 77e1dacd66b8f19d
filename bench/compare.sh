#!/bin/bash
# Times Weft beside current releases of its peers, which it installs from conda-forge under $BUILD/peers on first use.
set -eu

usage() {
    cat <<'END'
Usage: bench/compare.sh [--avx2] JOB [ARGUMENT]...
  sgemm        beside OpenBLAS, MKL, oneDNN and LIBXSMM, on bench/shapes/gemm.txt
  dgemm        beside OpenBLAS and MKL, on the same shapes
  nchw, nhwc   conv2d beside oneDNN, on bench/shapes/conv.txt
  i8, bf16     dense layers of size 1024 beside oneDNN's matmul
  symm, syrk, syr2k, trmm, trsm, gemv
               of size 2048 beside OpenBLAS; batch, of size 32
--avx2 holds every library to AVX2. The arguments go to weft-bench: shapes, which replace the job's own and come
first, and options such as --threads 1, --type f64, --only skinny or --plot FILE.svg.
END
}

root=$(realpath "$(dirname "$0")/..")
build=$(cd "$root" && realpath -m "${BUILD:-build}")
arguments=()

# peer NAME PACKAGE LIBRARY
peer() {
    local prefix=$build/peers/$1
    if [[ ! -e $prefix/lib/$3 ]]; then
        if ! command -v micromamba >/dev/null; then
            echo "compare.sh: micromamba is needed to install $2 from conda-forge" >&2
            exit 1
        fi
        echo "installing $2 in $prefix" >&2
        micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$2" >&2
    fi
    arguments+=(--vs "$1=$prefix/lib/$3")
}

openblas() { peer OpenBLAS libopenblas libopenblas.so.0; }
onednn() { peer oneDNN 'onednn=3.*=omp*' libdnnl.so; }
mkl() { if [[ $(uname -m) == x86_64 ]]; then peer MKL mkl libmkl_rt.so; fi; }
libxsmm() { if [[ $(uname -m) == x86_64 ]]; then peer LIBXSMM 'libxsmm=1.17' libxsmm.so; fi; }

# Left over from other work, these would hold OpenBLAS to the wrong kernels or blocks.
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
if [[ ${1:-} == --avx2 ]]; then
    export WEFT_ISA=avx2 OPENBLAS_CORETYPE=Haswell MKL_ENABLE_INSTRUCTIONS=AVX2 ONEDNN_MAX_CPU_ISA=AVX2 LIBXSMM_TARGET=hsw
    shift
fi

job=${1:-}
command=gemm
shapes=(--shapes "$root/bench/shapes/gemm.txt")
case $job in
sgemm)
    openblas
    mkl
    onednn
    libxsmm
    ;;
dgemm)
    openblas
    mkl
    arguments+=(--type f64)
    ;;
nchw | nhwc)
    onednn
    command=conv shapes=()
    arguments+=(--layout "$job" --algorithm auto)
    ;;
i8 | bf16)
    onednn
    shapes=(1024)
    arguments+=(--type "$job")
    ;;
symm | syrk | syr2k | trmm | trsm | gemv | batch)
    openblas
    if [[ $job == batch ]]; then shapes=(32); else shapes=(2048); fi
    arguments+=(--routine "$job")
    ;;
-h | --help)
    usage
    exit 0
    ;;
*)
    usage >&2
    exit 2
    ;;
esac
shift
if [[ ${1:-} == [0-9]* || " $* " == *' --shapes'* ]]; then shapes=(); fi

make -s -C "$root" BUILD="${BUILD:-build}" "${BUILD:-build}/weft-bench" >&2
exec "$build/weft-bench" "$command" "${shapes[@]}" "${arguments[@]}" "$@"
