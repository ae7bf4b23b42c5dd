"""What the builders of a prototype share."""

import keyword
from typing import Any

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.missing import missing_name


class PartlyEmulated:
    """A class of Ascend C's, whose other members are refused by name."""

    def __getattr__(self, name: str) -> Any:
        raise missing_name(type(self).__name__, name, dir(self))


def bad_prototype(message: str) -> InputError:
    return InputError("bad-prototype", message)


def checked_name(name: Any) -> str:
    if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name):
        raise bad_prototype(
            f"{shorten(name)} cannot name a tensor or an attribute. Use an identifier that is no "
            "Python keyword."
        )
    return name
