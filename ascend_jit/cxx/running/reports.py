"""What a built program says when it stops."""

from ascend_jit.base.errors import AscendError
from ascend_jit.base.source_lines import line_at, placed
from ascend_jit.cxx.running import sites, tilings

_WRONG, _UNUSABLE, _INTERRUPTED = 1, 2, 130
_OF_THE_SETUP = (
    "bad-program", "bad-setting", "unknown-soc", "no-compiler",
    "bad-project", "bad-prototype", "compile-error", "no-kernel",  # of an operator that it calls
)  # fmt: skip


def describe(error: BaseException) -> tuple[str, int]:
    """The message, and the status to exit with."""
    line = line_at(vars(error).get("site") or sites.current_site())
    host = placed("Host", line)
    if isinstance(error, KeyboardInterrupt):
        return f"Interrupted: {error.args[0] if error.args else host}.", _INTERRUPTED
    if isinstance(error, MemoryError):
        error = AscendError("out-of-memory", "The host ran out of memory. Use a smaller shape.")
    if not isinstance(error, AscendError):
        error = AscendError("internal", f"The emulator failed with {error!r}. Please report this.")
    if sites.trace.get() and not vars(error).get("is_placed"):
        error.locate(host)
    notes = [f"note: {failure}" for failure in [tilings.latest_failure()] if failure]
    is_setup = error.code in _OF_THE_SETUP or not sites.trace.get()
    return "\n".join([f"error: {error}", *notes]), _UNUSABLE if is_setup else _WRONG
