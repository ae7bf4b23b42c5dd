"""`ascend-jit convert`: rewrite a matrix file in another format."""

from pathlib import Path

import click

from ascend_jit.base.dtypes import DType, as_dtype, bfloat16, float16, float32, int4
from ascend_jit.base.errors import InputError
from ascend_jit.base.footprint import require_memory
from ascend_jit.base.layouts import Stored
from ascend_jit.cli.common import FILE, finish, json_option, parse_extents
from ascend_jit.cli.progress import stage
from ascend_jit.files.matrices import NpyHeader, read_header, read_matrix, write_matrix
from ascend_jit.files.text import require_writable
from ascend_jit.ops.formats import nd_to_nd_align, nd_to_nz, nz_to_nd, usual_c0

_FORMAT = click.Choice(["ND", "NZ", "ND_ALIGN"], case_sensitive=False)


@click.command()
@click.argument("source", type=FILE)
@click.argument("target", type=FILE)
@click.option("--from", "source_format", type=_FORMAT, default="ND", help="[default: ND]")
@click.option("--to", "target_format", type=_FORMAT, required=True)
@click.option("--shape", metavar="ROWSxCOLS", help="Without padding.  [default: an ND .npy's own]")
@click.option("--dtype", help="[default: a .npy's own, or else float16]")
@click.option(
    "--c0",
    type=click.IntRange(1, 1024),
    help="NZ's fractal width.  [default: 32 bytes, as for inputs; a float32 result has 16]",
)
@json_option
def convert(
    source: Path,
    target: Path,
    source_format: str,
    target_format: str,
    shape: str | None,
    dtype: str | None,
    c0: int | None,
    as_json: bool,
) -> None:
    """Convert a .bin or .npy matrix between ND, NZ and ND_ALIGN."""
    if c0 is not None and "NZ" not in (source_format, target_format):
        raise click.UsageError("--c0 applies only to NZ; drop it.")
    header = read_header(source)
    element = _element_type(dtype, header)
    rows, columns = _extents(shape, header if source_format == "ND" else None)

    if element is int4 and columns % 2:
        raise InputError("bad-shape", f"int4 rows must be even, not {columns}. Check --shape.")

    def layout(name: str, matrix_format: str, width: int | None) -> Stored:
        width = (width or usual_c0(element.dtype)) if matrix_format == "NZ" else element.c0
        return Stored(name, rows, columns, element, matrix_format, width)

    own_c0 = header.shape[-1] if header and len(header.shape) in (3, 4) else None
    if source_format == "NZ" != target_format and own_c0 and c0 not in (None, own_c0):
        raise InputError("bad-file", f"{source} has C0 = {own_c0}, not {c0}. Drop --c0.")
    before = layout("the input", source_format, own_c0 or c0)
    after = layout("the output", target_format, c0)
    require_writable(target, inputs=[source])
    require_memory(2 * before.byte_count + after.byte_count, "This conversion")

    matrix = read_matrix(source, before)
    with stage("Converting", 1):
        matrix = nz_to_nd(matrix, (rows, columns)) if source_format == "NZ" else matrix[:, :columns]
        if target_format == "NZ":
            matrix = nd_to_nz(matrix, after.c0)
        elif target_format == "ND_ALIGN":
            matrix = nd_to_nd_align(matrix)
    write_matrix(target, matrix)

    notes = []
    if element is float32 and "NZ" in (source_format, target_format) and not (c0 or own_c0):
        notes.append("C0 = 8 was assumed, as for an input. For a float32 result, pass --c0 16.")
    if dtype is None and header is None:
        notes.append("float16 was assumed. For another type, pass --dtype.")
    ends = {"source": _describe(source, before), "target": _describe(target, after)}
    lines = [("Read", f"{source}: {before}"), ("Wrote", f"{target}: {after}")]
    finish({"status": "ok", **ends, "notes": notes}, lines + [("Note", n) for n in notes], as_json)


def _element_type(dtype: str | None, header: NpyHeader | None) -> DType:
    if dtype is None and header is not None:  # NumPy saves the types that it lacks as bare bytes
        anonymous = {"V2": bfloat16, "V1": int4}.get(header.dtype.str[1:])
        return anonymous or as_dtype(header.dtype, "The file's type")
    return float16 if dtype is None else as_dtype(dtype, "--dtype")


def _extents(shape: str | None, header: NpyHeader | None) -> tuple[int, int]:
    if shape is not None:
        rows, columns = parse_extents(shape, "--shape", "ROWSxCOLS")
    elif header is not None and len(header.shape) == 2:
        rows, columns = header.shape
    else:
        raise InputError("bad-shape", "The file does not state its shape; give --shape ROWSxCOLS.")
    if min(rows, columns) < 1:
        raise InputError("bad-shape", f"The shape is {rows} x {columns}; both must be at least 1.")
    return rows, columns


def _describe(path: Path, stored: Stored) -> dict[str, object]:
    return {
        "path": str(path),
        "format": stored.format,
        "dtype": stored.dtype.name,
        "shape": [stored.rows, stored.columns],
        "stored_shape": stored.shape,
        "bytes": stored.byte_count,
    }
