"""report.html: one file, with no script and nothing to fetch."""

import base64
import io
from collections.abc import Callable, Iterator
from importlib.resources import files
from pathlib import Path

import jinja2
import numpy as np

from ascend_jit import __version__
from ascend_jit.files.text import replacing
from ascend_jit.regress.changes import KINDS
from ascend_jit.regress.profiling import profile_text
from ascend_jit.regress.results import Result
from ascend_jit.regress.summary import Summary, described, remarks_of

_RIGHT = (226, 232, 240)
_LEAST_WRONG, _ALL_WRONG = (245, 140, 60), (150, 15, 25)


def write_page(path: Path, summary: Summary, results: Callable[[], Iterator[Result]]) -> None:
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    pieces = template.generate(
        summary=summary,
        results=results,
        kinds=KINDS,
        version=__version__,
        described=described,
        remarks_of=remarks_of,
        profile_text=profile_text,
        picture=_picture,
    )
    with replacing(path) as stream:
        stream.writelines(piece.encode(errors="replace") for piece in pieces)


def _picture(rows: list[str]) -> str:
    """A mismatch map as a PNG in a URL, with one pixel for each digit."""
    from PIL import Image  # only a failure needs it

    colours = np.vstack([_RIGHT, np.linspace(_LEAST_WRONG, _ALL_WRONG, 9)]).astype(np.uint8)
    encoded = io.BytesIO()
    Image.fromarray(colours[[list(map(int, row)) for row in rows]]).save(encoded, "PNG")
    return "data:image/png;base64," + base64.b64encode(encoded.getvalue()).decode()
