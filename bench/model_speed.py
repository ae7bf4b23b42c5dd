"""Times the timing model itself, against NumPy's float32 4096-cubed product in the same run."""

import timeit

import numpy as np

import ascend_jit as aj
from ascend_jit import timing

CANDIDATES = 10_000


def candidates(problem: aj.Problem) -> np.ndarray:
    """Random grids and blocks, most of them with tails."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(CANDIDATES):
        along_m, along_k = rng.choice([1, 2, 3, 4, 6, 12]), rng.choice([1, 1, 2])
        grid = along_m, 24 // along_m // along_k, along_k
        extents = problem.m, problem.n, problem.k
        share = [-(-extent // (16 * n)) * 16 for extent, n in zip(extents, grid, strict=True)]
        base, steps = 16 * rng.integers(1, 17, 3), rng.choice([1, 2, 4, 8], 2)
        rows.append([24, *share, *base, *(2 * steps), 1, 1, *steps, rng.integers(2), 2, 2, 1])
    return np.array(rows)


def best_of(call, number: int = 1) -> float:
    call()
    return min(timeit.repeat(call, number=number, repeat=3)) / number


def main() -> None:
    problem, square = aj.Problem(8192, 8192, 8192), np.ones((4096, 4096), np.float32)
    rows, tiling = candidates(problem), aj.make_tiling(problem)
    scoring = best_of(lambda: timing.score(problem, rows))
    for label, given in (("a tiling", tiling), ("the vendor's operator", None)):
        seconds = best_of(lambda given=given: aj.estimate(problem, given), 200)
        print(f"estimate, for {label}: {seconds * 1e6:.0f} us")
    ratio = scoring / best_of(lambda: square @ square)
    print(f"score: {scoring / CANDIDATES * 1e6:.1f} us each; all take {ratio:.3f} of NumPy's time")


if __name__ == "__main__":
    main()
