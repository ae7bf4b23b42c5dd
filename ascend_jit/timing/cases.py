"""From a problem, a tiling and options to the records that the model reads."""

import functools
from operator import itemgetter
from typing import Any

import numpy as np

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, INT32_MAX, ceil_div, round_up
from ascend_jit.chips import Chip, find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling
from ascend_jit.timing.model.records import LONGEST_PITCH, NORM, TILING, TILING_FIELDS, ModelInput
from ascend_jit.timing.options import CACHES, TEMPLATES, Options, matrices_of

_read_fields = itemgetter(*TILING_FIELDS)
_ORDER = TILING_FIELDS.index("iterateOrder")
_K_STEPS = slice(TILING_FIELDS.index("stepKa"), _ORDER)
_FLAGS = slice(_ORDER + 1, None)
_SHORT_ROWS = (*range(32, 256, 32), 384)  # bytes that load well, though no multiple of 256
_LONGEST_SIDE = 2**20  # of a block, a step or a depth: far past any buffer, and safe to multiply
_LEAST = np.array([int(name != "iterateOrder") for name in TILING_FIELDS])
_MOST = np.array([INT32_MAX] * 4 + [_LONGEST_SIDE] * (_ORDER - 4) + [1, 2, 2, 2])


@functools.lru_cache(maxsize=1024)
def case_of(problem: Problem, template: str, options: Options) -> ModelInput:
    p, o, chip = problem, options, find_chip(problem.soc)
    dtype, out = as_dtype(p.dtype), as_dtype(p.out_dtype)
    a_is_nz, b_is_nz = p.a_format == "NZ", p.b_format == "NZ"
    a_matrices, b_matrices = matrices_of(o)
    converted = converted_pitch = 0
    if o.vector_nd2nz:
        takes_a, takes_b = converted_inputs(p)
        a_is_nz, b_is_nz = a_is_nz or takes_a, b_is_nz or takes_b
        rows = p.m * a_matrices * takes_a + p.n * b_matrices * takes_b
        converted = min(dtype.bytes_in(rows * p.k), 2**62)
        pitches = p.a_shape[1] * takes_a, p.b_shape[1] * takes_b
        converted_pitch = max(pitches, key=lambda pitch: pitch & -pitch)
    c_pitches = {"ND": p.n, "NZ": 0, "ND_ALIGN": round_up(p.n, BLOCK_BYTES // out.size)}
    band, direction = o.swizzle or (0, 0)
    return ModelInput(
        m=p.m,
        n=p.n,
        k=p.k,
        batch=o.batch,
        a_matrices=a_matrices,
        b_matrices=b_matrices,
        bits=dtype.bits,
        c_bytes=out.size,
        column_bytes=as_dtype(p.bias_dtype).size if p.bias_dtype else 0,
        a_along_k=not p.trans_a,
        b_along_k=p.trans_b,
        a_pitch=0 if a_is_nz else p.a_shape[1],
        b_pitch=0 if b_is_nz else p.b_shape[1],
        c_pitch=c_pitches[p.c_format],
        a_in_l1=False,
        b_in_l1=False,
        converted_bytes=converted,
        converted_pitch=converted_pitch,
        cube_cores=chip.cube_cores,
        mhz=chip.freq_mhz,
        l2_bytes=chip.l2_bytes,
        hbm_bytes_per_us=int(chip.hbm_bytes_per_us),
        template=TEMPLATES.index(template),
        cache=CACHES.index(o.cache),
        mix=o.mix or o.ibshare_a or o.ibshare_b,
        constant_tiling=o.constant_tiling,
        unit_flag=template == "norm" if o.unit_flag is None else o.unit_flag,
        l2_split_m=o.l2_split_m,
        band=band,
        bands_of_columns=direction,
        diagonal=o.l2_tiles_diagonal,
        k_reorder=o.k_reorder,
        preload_m=o.mte2_preload_m,
        preload_n=o.mte2_preload_n,
        block_preload=o.block_preload,
        a_resident=o.a_resident,
        ibshare_a=o.ibshare_a,
        ibshare_b=o.ibshare_b,
        nbuffer33=o.nbuffer33,
        vector_epilogue=o.vector_epilogue or o.workspace_split_k > 1,
        hf32=o.hf32,
    )


def fits_l0(problem: Problem) -> bool:
    """Whether a single Mmad could compute all of it."""
    p, dtype = problem, as_dtype(problem.dtype)
    m, n, k = round_up(p.m, FRACTAL), round_up(p.n, FRACTAL), round_up(p.k, dtype.c0)
    return dtype.bytes_in(max(m, n) * k) <= Chip.l0a_bytes and 4 * m * n <= Chip.l0c_bytes


def converted_inputs(problem: Problem) -> tuple[bool, bool]:
    """Whether `vector_nd2nz` takes A and B: those declared NZ, or else the slow ones, or else B."""
    is_nz = problem.a_format == "NZ", problem.b_format == "NZ"
    takes_a, takes_b = is_nz if any(is_nz) else unaligned_inputs(problem)
    return takes_a, takes_b or not takes_a


def unaligned_inputs(problem: Problem) -> tuple[bool, bool]:
    """Whether A and B are ND, in rows that the vendor's operator holds to load slowly."""
    p, bits = problem, as_dtype(problem.dtype).bits

    def is_slow(columns: int) -> bool:
        size = columns * bits / 8
        return columns > LONGEST_PITCH or (size % 256 > 0 and size not in _SHORT_ROWS)

    a, b = (
        layout == "ND" and is_slow(columns)
        for layout, (_, columns) in ((p.a_format, p.a_shape), (p.b_format, p.b_shape))
    )
    return a, b


def offset_inputs(problem: Problem, t: TCubeTiling) -> tuple[bool, bool]:
    """Whether A and B have aligned rows, which the shares cut off a 32-byte boundary."""
    p, c0 = problem, as_dtype(problem.dtype).c0
    a, b = (
        layout == "ND" and columns % c0 == 0 and (share < columns) & (share % c0 > 0)
        for layout, (_, columns), share in (
            (p.a_format, p.a_shape, t.singleCoreM if p.trans_a else t.singleCoreK),
            (p.b_format, p.b_shape, t.singleCoreK if p.trans_b else t.singleCoreN),
        )
    )
    return a, b


def fields_of(tiling: TCubeTiling) -> tuple[int, ...]:
    """The fields that the model reads, in the order of `TILING_FIELDS`."""
    values: tuple[int, ...] = _read_fields(vars(tiling))
    return values


def dealt_rows(problem: Problem, rows: np.ndarray, options: Options) -> np.ndarray:
    """Usable tilings, with the shares that the cores really take under these options."""
    dealt = rows.copy()
    t = dealt.view(TILING).reshape(-1)
    if options.workspace_split_k > 1:
        load = np.maximum(t["stepKa"], 1) * t["baseK"]
        t["singleCoreM"], t["singleCoreN"] = problem.m, problem.n
        share = round_up(ceil_div(problem.k, options.workspace_split_k), load)
        t["singleCoreK"] = np.minimum(share, problem.k)
        t["usedCoreNum"] = ceil_div(problem.k, share)
    if options.deal_tiles:
        t["singleCoreM"], t["singleCoreN"] = t["baseM"], t["baseN"]
    return dealt


def usable_rows(rows: np.ndarray, template: int) -> np.ndarray:
    """A copy of some tilings' fields that the model can divide by, or an error."""
    usable = np.array(rows, np.int64, order="C")
    if template == NORM:  # it reads no steps along K, and hand-written tilings leave them out
        usable[:, _K_STEPS] = 1
    if not ((usable < _LEAST) | (usable > _MOST)).any():
        return usable
    usable[:, _FLAGS] += usable[:, _FLAGS] == 0
    if (is_bad := ((usable < _LEAST) | (usable > _MOST)).any(axis=1)).any():
        index = int(is_bad.argmax())
        which = "The tiling" if len(usable) == 1 else f"Candidate {index}"
        require_usable(dict(zip(TILING_FIELDS, usable[index].tolist(), strict=True)), which)
    return usable


def require_usable(fields: dict[str, int], which: str = "The tiling") -> None:
    for name, value in fields.items():
        least, most = (bounds[TILING_FIELDS.index(name)] for bounds in (_LEAST, _MOST))
        if not least <= value <= most:
            raise InputError(
                "bad-field-value",
                f"{which} has {name} = {shorten(value)}, so it describes no schedule to time. Use "
                f"{least} to {most}, or start from make_tiling.",
            )


def tiling_from(problem: Problem, row: Any) -> TCubeTiling:
    """The tiling of `problem` that a row of `TILING_FIELDS` describes."""
    p = problem
    fields = dict(zip(TILING_FIELDS, map(int, row), strict=True))
    return TCubeTiling(M=p.m, N=p.n, Ka=p.k, Kb=p.k, isBias=int(bool(p.bias_dtype)), **fields)
