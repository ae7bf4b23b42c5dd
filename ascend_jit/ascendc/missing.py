"""The error for a name that the facade lacks."""

from ascend_jit.errors import InputError


class MissingName(InputError, AttributeError):
    """Also an AttributeError, so that `hasattr` works."""


def missing_name(owner: str, name: str) -> MissingName:
    return MissingName(
        "unsupported",
        f"{owner}.{name} is not emulated, or is misspelled. docs/porting.md lists what is.",
    )
