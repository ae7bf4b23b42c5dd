"""The one shape that `ascend-jit tune` is given, and the user's tilings for it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from ascend_jit.base.errors import InputError
from ascend_jit.chips.problem import Problem
from ascend_jit.cli.common import parse_shape
from ascend_jit.cli.tilings import extents_of, with_bias
from ascend_jit.host import TCubeTiling

TilingFiles = dict[Path, list[TCubeTiling]]
_Extents = tuple[int, int, int]


def subject(
    shapes: Sequence[str], description: dict[str, Any], files: TilingFiles
) -> tuple[Problem, dict[str, TCubeTiling]]:
    extents, has_bias = shape_of(shapes, files)
    given = tilings_for(extents, files)
    return Problem(*extents, **(with_bias(description) if has_bias else description)), given


def shape_of(shapes: Sequence[str], files: TilingFiles) -> tuple[_Extents, bool]:
    """With nothing but tilings to go on, they give the shape and say whether there is a bias."""
    every = [tiling for tilings in files.values() for tiling in tilings]
    if shapes:
        return parse_shape(shapes[0]), False
    if not every:
        raise click.UsageError("Give --shape MxNxK, a --tiling, a --case or a --table.")
    if len({extents_of(tiling) for tiling in every}) > 1:
        raise InputError("bad-shape", f"The tilings are for {_listed(every)}. Pick a --shape.")
    return extents_of(every[0]), all(tiling.isBias == 1 for tiling in every)


def tilings_for(extents: _Extents, files: TilingFiles) -> dict[str, TCubeTiling]:
    """The files' distinct tilings for this shape, by name. A log may hold others too."""
    given: dict[str, TCubeTiling] = {}
    for path, tilings in files.items():
        fitting: dict[bytes, int] = {}
        for index, tiling in enumerate(tilings):
            if extents_of(tiling) == extents:
                fitting.setdefault(bytes(tiling), index)
        if not fitting:
            raise InputError(
                "bad-shape",
                f"{path} has tilings for {_listed(tilings)}, but the shape is "
                f"{'x'.join(map(str, extents))}. Correct --shape, or drop the file.",
            )
        given |= {f"{path}" + f"[{i}]" * (len(tilings) > 1): tilings[i] for i in fitting.values()}
    return given


def _listed(tilings: list[TCubeTiling]) -> str:
    shapes = list(dict.fromkeys("x".join(map(str, extents_of(tiling))) for tiling in tilings))
    return ", ".join(shapes[:5]) + f" and {len(shapes) - 5} more" * (len(shapes) > 5)
