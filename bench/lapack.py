#!/usr/bin/env python3
"""Times LAPACK's LU and Cholesky on Weft and on OpenBLAS, interleaved, and checks every factorisation.

The first three columns run the same Netlib LAPACK and differ in the BLAS under it. The last is OpenBLAS's own getrf
and potrf, which are other algorithms. Needs NumPy and Debian's liblapack3. For a current OpenBLAS:

    micromamba create -y -p build/openblas -c conda-forge libopenblas
"""

import argparse
import ctypes
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

SYSTEM_LIBS = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "")
OPERATIONS_PER_CUBE = {"getrf": 2 / 3, "potrf": 1 / 3}
# Long enough for the last contender's idle threads to stop spinning.
PAUSE_SECONDS = 0.15


def make_matrix(routine: str, n: int) -> Any:
    a = np.random.default_rng(n).uniform(-1, 1, (n, n))
    if routine.endswith("potrf"):
        a = a + a.T + n * np.eye(n)
    return np.asfortranarray(a, np.float32 if routine[0] == "s" else np.float64)


def is_factorisation(routine: str, a: Any, factors: Any, pivots: Any) -> bool:
    """Whether the factors act on a vector as the matrix does."""

    def times(matrix: Any, vector: Any) -> Any:
        return np.einsum("ij,j->i", matrix, vector)

    x = np.random.default_rng(0).uniform(-1, 1, len(a))
    expected = times(a, x)
    if routine.endswith("potrf"):
        lower = np.tril(factors)
        result = times(lower, times(lower.T, x))
    else:
        result = times(np.triu(factors), x)
        result += times(np.tril(factors, -1), result)
        for row, pivot in enumerate(pivots - 1):
            expected[row], expected[pivot] = expected[pivot], expected[row]
    return bool(abs(result - expected).max() <= 4 * len(a) * np.finfo(a.dtype).eps * abs(expected).max())


def serve(library: str) -> None:
    """For each line "ROUTINE N" on standard input, prints the seconds that one factorisation took."""
    lapack = ctypes.CDLL(library)
    for line in sys.stdin:
        routine, size = line.split()
        a = make_matrix(routine, int(size))
        factors, pivots = a.copy(order="F"), np.zeros(len(a), np.int32)
        n, info = ctypes.byref(ctypes.c_int(len(a))), ctypes.c_int(-1)
        if routine.endswith("potrf"):
            arguments = [b"L", n, factors.ctypes, n, ctypes.byref(info), ctypes.c_size_t(1)]
        else:
            arguments = [n, n, factors.ctypes, n, pivots.ctypes, ctypes.byref(info)]
        start = time.perf_counter()
        lapack[routine + "_"](*arguments)
        seconds = time.perf_counter() - start
        print(seconds if info.value == 0 and is_factorisation(routine, a, factors, pivots) else "wrong", flush=True)


class Contender:
    """A process with one stack of libraries."""

    def __init__(self, name: str, lapack: Path, search: list[Path], preload: Path | str, threads: int) -> None:
        # These two would pin OpenBLAS to a kernel other than its own choice.
        environment = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
        environment |= {"LD_LIBRARY_PATH": ":".join(map(str, search)), "LD_PRELOAD": str(preload)}
        environment |= {f"{library}_NUM_THREADS": str(threads) for library in ("WEFT", "OPENBLAS", "OMP")}
        self.name = name
        command = [sys.executable, __file__, "--serve", str(lapack)]
        self.process = subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def seconds(self, routine: str, n: int) -> float:
        assert self.process.stdin and self.process.stdout
        print(routine, n, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline().strip()
        if answer in ("", "wrong"):
            sys.exit(f"lapack.py: {self.name} gave {'a wrong' if answer else 'no'} result for {routine}, n = {n}")
        return float(answer)


def compare(contenders: list[Contender], options: argparse.Namespace) -> None:
    print(f"GFLOPS on {options.threads} thread(s), median of {options.rounds} rounds")
    print("routine     n" + "".join(f"{contender.name:>18}" for contender in contenders))
    for routine in options.routines:
        for contender in contenders:
            contender.seconds(routine, 300)
        for n in options.sizes:
            times: dict[Contender, list[float]] = {contender: [] for contender in contenders}
            for contender in contenders * options.rounds:
                time.sleep(PAUSE_SECONDS if options.threads > 1 else 0)
                times[contender].append(contender.seconds(routine, n))
            rates = (OPERATIONS_PER_CUBE[routine[1:]] * n**3 / statistics.median(t) / 1e9 for t in times.values())
            print(f"{routine:7}{n:6}" + "".join(f"{rate:18.1f}" for rate in rates), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--weft", type=Path, default="build/libweft.so")
    parser.add_argument("--openblas", type=Path, default="build/openblas/lib/libopenblas.so.0")
    parser.add_argument("--lapack", type=Path, default=SYSTEM_LIBS / "lapack/liblapack.so.3")
    routines = [precision + name for precision in "ds" for name in OPERATIONS_PER_CUBE]
    parser.add_argument("--routines", nargs="+", choices=routines, default=routines[:2])
    parser.add_argument("--sizes", nargs="+", type=int, default=[500, 2000])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(options.serve)
        return
    if min(options.threads, options.rounds, *options.sizes) < 1:
        parser.error("threads, rounds and sizes must be at least 1")
    for library in (options.weft, options.openblas, options.lapack):
        if not library.is_file():
            parser.error(f"{library}: no such file; see --help")

    weft, openblas = options.weft.resolve(), options.openblas.resolve()
    with tempfile.TemporaryDirectory() as folder:
        # As libblas.so.3, OpenBLAS comes after Netlib's LAPACK, so its own LAPACK routines stay unused.
        Path(folder, "libblas.so.3").symlink_to(openblas)
        on_openblas = [Path(folder), openblas.parent]
        stacks: list[tuple[str, Path, list[Path], Path | str]] = [
            ("Weft + reference", options.lapack, [SYSTEM_LIBS / "blas"], weft),
            ("Weft + OpenBLAS", options.lapack, on_openblas, weft),
            ("OpenBLAS", options.lapack, on_openblas, ""),
            ("OpenBLAS's own", openblas, [], ""),
        ]
        contenders = [Contender(*stack, options.threads) for stack in stacks]
        try:
            compare(contenders, options)
        finally:
            for contender in contenders:
                contender.process.communicate()


if __name__ == "__main__":
    main()
