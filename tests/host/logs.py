"""Writes a tiling in the two forms that logs have."""

FAILURE = "[INFO] DEMO(7,app): [GetTiling] Cannot deduce tiling params from given info.\n"
_LOG_NAMES = {
    "shareL1Size": "usedL1Size",
    "shareL0CSize": "usedL0CSize",
    "shareUbSize": "usedUBSize",
}


def printed(tiling):
    fields = tiling.to_dict().items()
    return "".join(f"tiling.{_LOG_NAMES.get(name, name):<12} = {value}\n" for name, value in fields)


def logged(tiling, process=7):
    """The logger's form, which runs from M and stops before the buffer flags."""
    prefix = f"[INFO] DEMO({process},app):12:00:00 [file.cpp:1] MatmulTiling: "
    lines = printed(tiling).splitlines(keepends=True)[1:30]
    return "".join(prefix + line.removeprefix("tiling.") for line in lines)
