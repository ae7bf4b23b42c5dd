"""The errors for names that are not emulated."""

from ascend_jit.base.errors import InputError, unsupported

# Parts of the names of the 950's small floats, and of the scales of its MX types.
_MARKS_OF_950 = ("fp8", "float8", "fp4", "float4", "withscale", "tensorscale", "mxmatmul")


class MissingName(InputError, AttributeError):
    """Also an AttributeError, so that `hasattr` works."""


def only_on_950(feature: str, instead: str = "") -> InputError:
    return unsupported(f"{feature}, a feature of the Ascend 950,", instead)


def missing_name(owner: str, name: str) -> MissingName:
    if owner == "ascendc" and any(mark in name.lower() for mark in ("hccl", "tiling_")):
        return MissingName(
            "unsupported", f"Look for {name} in ascend_jit.mc2, which docs/mc2.md describes."
        )
    whole = f"{owner}.{name}" if owner else name
    if any(mark in name.lower() for mark in _MARKS_OF_950):
        return MissingName("unsupported", only_on_950(whole).message)
    return MissingName(
        "unsupported",
        f"{whole} is not emulated, or is misspelled. docs/reference.md lists what is.",
    )
