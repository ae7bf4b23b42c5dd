"""The open `profile` blocks. Kept apart, so that a launch can look without importing the model."""

from contextvars import ContextVar
from typing import Any

open_profiles: ContextVar[tuple[Any, ...]] = ContextVar("profiles", default=())
