"""What a table's cell means as a number or a flag, however a person or a spreadsheet spelled it."""

import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from ascend_jit.base.errors import InputError, shorten

_NOTHING = {"", "n/a", "#n/a", "na", "nan", "none", "null", "-", "--", "\u2014", "无"}
_TRUE = {"1", "1.0", "true", "t", "yes", "y", "on", "是", "真", "wahr", "vrai"}
_FALSE = {"0", "0.0", "false", "f", "no", "n", "off", "否", "假", "falsch", "faux"}
_PLAIN = re.compile(r"[-+]?(\d{1,40}\.?\d{0,40}|\.\d{1,40})([eE][-+]?\d{1,3})?", re.ASCII)
_SPACED = re.compile(r"[-+]?\d{1,3}([ '\u2019_]\d{3})+([.,]\d*)?")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # thousands, or three decimals?
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_OTHER = {".": ",", ",": "."}


def is_nothing(cell: str) -> bool:
    """Whether a cell is empty, or says that nothing was recorded."""
    return cell.lower() in _NOTHING


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that some number among `cells` gives away."""
    for cell in map(_tidy, cells):
        marks = [mark for mark in ".," if _value(cell, mark) is not None]
        if len(marks) == 1:
            return marks[0]
    return None


def to_float(cell: str, name: str, mark: str | None = ".") -> float:
    """A finite number. `mark` is the decimal mark, for the likes of 1,234, if it is known."""
    text = _tidy(cell)
    if text.endswith("%"):
        return to_float(text[:-1].replace("%", "?"), name, mark) / 100
    if _EITHER.fullmatch(text) and mark is None and "," in text:
        raise _ambiguous(cell, name)
    values = [_value(text, each) for each in (mark or ".", _OTHER[mark or "."])]
    value = next((float(value) for value in values if value is not None), math.nan)
    if not math.isfinite(value):
        raise InputError("bad-cell", f"{name} is {shorten(cell)}; give a number, such as 12.5.")
    return value


def to_int(cell: str, name: str, mark: str | None = ".") -> int:
    """A whole number, even as 4096.0, 4,096 or 4.096E+03."""
    if cell.isascii() and cell.isdigit() and len(cell) < 20:
        return int(cell)
    text = _tidy(cell)
    marks = mark if mark and _EITHER.fullmatch(text) else ".,"
    values = [_value(text, each) for each in marks]
    whole = {
        int(value)
        for value in values
        if value is not None and abs(value) < 2**64 and value == value.to_integral_value()
    }
    if len(whole) > 1:
        raise _ambiguous(cell, name)
    if not whole:
        raise InputError("bad-cell", f"{name} is {shorten(cell)}; give a whole number, such as 64.")
    return whole.pop()


def to_flag(cell: str, name: str) -> bool:
    word = _tidy(cell).lower()
    if word not in _TRUE | _FALSE:
        raise InputError("bad-cell", f"{name} is {shorten(cell)}; give true or false.")
    return word in _TRUE


def _tidy(cell: str) -> str:
    """Without full-width characters, typographic minus signs and spaces between thousands."""
    text = unicodedata.normalize("NFKC", cell[:200]).replace("\u2212", "-").strip()
    return re.sub(r"[ '\u2019_]", "", text) if _SPACED.fullmatch(text) else text


def _value(text: str, mark: str) -> Decimal | None:
    """The number, if it can be read with `mark` before the decimals."""
    whole, point, rest = text.partition(mark)
    if _GROUPED[_OTHER[mark]].fullmatch(whole):
        whole = whole.replace(_OTHER[mark], "")
    plain = whole + "." * len(point) + rest
    is_number = _OTHER[mark] not in whole + rest and _PLAIN.fullmatch(plain)
    return Decimal(plain) if is_number else None


def _ambiguous(cell: str, name: str) -> InputError:
    return InputError(
        "bad-cell",
        f"{name} is {shorten(cell)}, which may hold thousands or decimals. Write it without a "
        "thousands separator, and with more or fewer than three decimals.",
    )
