"""Who wants launches recorded. Kept apart, so that a launch need not import the model."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

Listener = Callable[[Any], None]  # is handed the `Recording` of each launch that ends well

open_profiles: ContextVar[tuple[Listener, ...]] = ContextVar("profiles", default=())
program_profiles: list[Listener] = []  # of a built program, whose threads share no context
