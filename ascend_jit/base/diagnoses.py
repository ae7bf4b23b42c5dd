"""What becomes of a diagnosis: an error, a warning or nothing, as the user has chosen."""

import functools
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from typing import NamedTuple

from ascend_jit.base.errors import AscendWarning, InputError, KernelError, shorten
from ascend_jit.base.integers import as_flag
from ascend_jit.base.source_lines import Line, calling_frame

# The codes after which a launch can go on safely. Any other error always stops it.
SILENCEABLE = frozenset(
    [
        "atomic-uncleared", "bias-first-group-only", "bias-ignored", "bias-repeated",
        "cache-unwritable", "cast-overflow", "copy-truncated", "dump-too-large", "equal-writes",
        "ibshare-mismatch", "in-place", "int-overflow", "int32-saturated", "int4-mid-byte",
        "junk-padding", "logged-tiling-failure", "missing-wait", "not-on-a2", "nothing-checked",
        "nz-dirty-padding", "nz-result-unaligned", "on-chip-overcommitted", "packed-rows-overlap",
        "padded-rows", "past-declared-size", "past-edge", "platform-already-chosen",
        "printf-mismatch", "quant-unsigned", "race", "read-past-end", "reinterpreted-array",
        "reserved-flag", "rows-overlap", "settings-lost", "stale-input", "system-workspace-written",
        "tiling-fields-assumed", "tiling-mismatch", "too-many-blocks", "transpose-mismatch",
        "unconfirmed-on-a2", "unread-input", "unwritten-output", "unwritten-read",
        "vector-code-skipped", "workspace-layout",
        # Pipes and the cores' state
        "flag-overflow", "mode-left-on", "pipe-race", "stale-cache", "unpaired-flag",
        "use-after-free",
        # The host
        "init-value-ignored", "tiler-misuse",
        # C++
        "bad-free", "copy-direction", "host-pointer", "kernel-mode", "missing-sync",
        "zero-remainder",
        # Operator projects
        "input-written", "missing-axis", "unknown-tiling-key", "unread-option", "write-past-end",
        # MC2
        "bad-handle", "communication-off", "early-commit", "extra-commit", "extra-wait",
        "finalize-race", "no-finalize", "unsupported-bias", "wait-order",
    ]
)  # fmt: skip
ON, OFF = ("1", "true", "yes", "on"), ("", "0", "false", "no", "off")


class Policy(NamedTuple):
    strict: bool
    ignored: frozenset[str]


_chosen: ContextVar[Policy | None] = ContextVar("checks", default=None)
# A running launch checks its operations late, so it must hear of a `checks` block in its kernel.
before_change: ContextVar[Callable[[], None]] = ContextVar("before_change", default=lambda: None)


def current_policy() -> Policy:
    """What the innermost `checks` block chose, or else the environment."""
    return _chosen.get() or _policy_of(
        os.environ.get("ASCEND_JIT_STRICT", ""), os.environ.get("ASCEND_JIT_IGNORE", "")
    )


@functools.lru_cache(maxsize=8)
def _policy_of(strict: str, ignore: str) -> Policy:
    strict = strict.strip().lower()
    if strict not in ON + OFF:
        raise InputError("bad-setting", f"ASCEND_JIT_STRICT is {shorten(strict)}; use 1 or 0.")
    return Policy(strict in ON, _as_codes(ignore))


@contextmanager
def checks(*, strict: bool | None = None, ignore: str | Iterable[str] = ()) -> Iterator[None]:
    """Within the block, `strict` turns warnings into errors and `ignore` silences codes.

    Blocks nest, and add to `ASCEND_JIT_STRICT` and `ASCEND_JIT_IGNORE`.
    """
    before_change.get()()
    outer = current_policy()
    is_strict = outer.strict if strict is None else as_flag(strict, "strict")
    token = _chosen.set(Policy(is_strict, outer.ignored | _as_codes(ignore)))
    try:
        yield
    finally:
        _chosen.reset(token)


def _as_codes(given: str | Iterable[str]) -> frozenset[str]:
    text = ",".join(map(str, given)) if isinstance(given, list | tuple | set | frozenset) else given
    codes = frozenset(str(text).lower().replace("_", "-").replace(",", " ").split())
    for code in sorted(codes - SILENCEABLE):
        likely = get_close_matches(code, SILENCEABLE, 1, cutoff=0.8)
        raise InputError(
            "bad-setting",
            f"{shorten(code)} cannot be silenced: it is no code, or a launch cannot go on after "
            "it. " + (f"Did you mean {likely[0]}?" if likely else "See docs/diagnoses.md."),
        )
    return codes


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """As a command prints one: for `warnings.showwarning`."""
    print(f"warning: {message}", file=sys.stderr, flush=True)


def is_silenced(code: str) -> bool:
    assert code in SILENCEABLE, code
    return code in current_policy().ignored


def fail(code: str, message: str) -> None:
    """Stop with a `KernelError`, unless the user silenced this code."""
    if not is_silenced(code):
        raise KernelError(code, message)


def warn(code: str, message: str, place: str = "", line: Line = None) -> None:
    """Issue an `AscendWarning`, attributed to `line` or else to the nearest of the user's."""
    if is_silenced(code):
        return
    if current_policy().strict:
        raise KernelError(code, message)
    warning = AscendWarning(code, f"{place}: {message}" if place else message)
    frame = calling_frame()
    if frame is None:
        warnings.warn(warning, stacklevel=2)
        return
    names = frame.f_globals
    warnings.warn_explicit(
        warning,
        AscendWarning,
        *(line or (frame.f_code.co_filename, frame.f_lineno)),
        names.get("__name__", "<string>"),
        names.setdefault("__warningregistry__", {}),
    )
