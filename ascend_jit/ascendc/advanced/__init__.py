"""The high-level vector calls, each of which is many instructions on a chip."""

__all__: list[str] = []  # fmt: skip
