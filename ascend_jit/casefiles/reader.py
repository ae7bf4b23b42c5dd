"""From a row's fields, whichever file gave them, to an `Entry`."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ascend_jit.base.errors import AscendError, InputError
from ascend_jit.casefiles.entry import (
    MC2_OPERATORS,
    Entry,
    described,
    find_operator,
    unused_by_mc2,
)
from ascend_jit.casefiles.fields import DESCRIPTION, Fields, parsed
from ascend_jit.casefiles.groups import group_of, lists_tensors
from ascend_jit.casefiles.own_code import implied_op, is_own_tiling, with_op

# Other tools record the whole product, so nothing of it is left for an option to fill in.
_RECORDED = {*DESCRIPTION, "batch", "op", "ranks"} - {"soc"}
_NO_PRODUCT = "The case lists its tensors, and describes no product."
_MOST_REMARKS = 20
_KEPT_WHEN_REFUSED = ("m", "n", "k", "skip", "enabled", "expect", "expect_fail", "tags")


class Purpose(NamedTuple):
    """What a command wants of a file."""

    command: str
    fields: frozenset[str]  # those that it uses. The rest are reported, and not parsed
    limit: int  # of cases
    runs: bool = False  # whether it emulates the cases, or only predicts their times
    refuses_misspelt: bool = False  # a column like a field that decides the product
    adjust: Callable[[Fields, list[str]], None] | None = None  # may change fields, with a note


@dataclass
class Reader:
    """Makes one file's entries. A fault in a row becomes that entry's error."""

    path: str
    purpose: Purpose
    defaults: Fields = field(default_factory=dict)  # parsed, for what a row leaves out
    settings: Fields = field(default_factory=dict)  # over every row's own
    is_foreign: bool = False  # another tool's file
    notes: list[str] = field(default_factory=list)  # about the file as a whole
    unused: dict[str, None] = field(default_factory=dict)  # fields, in order
    _stated: set[str] = field(default_factory=set)  # transposes that some row has
    _first_with: dict[str, str] = field(default_factory=dict)  # each row note, and its first place

    @cached_property
    def _folder(self) -> Path:
        return Path(self.path).parent

    def entry(self, fields: Fields, line: int | None, notes: Iterable[str] = ()) -> Entry:
        assumed = list(notes)
        try:
            is_long = lists_tensors(fields)
            if is_long and not self.purpose.runs:
                return self._entry(fields, line, {"skip": _NO_PRODUCT}, ())
            given = self._parsed(self._with_settings(fields, is_long, assumed), is_long)
            if "b_dtype" in given:
                given.setdefault("dtype", given["b_dtype"])
            given = self._defaults_for(given) | given
            if self.purpose.adjust and not self.is_foreign:
                self.purpose.adjust(given, assumed)
            entry = described(self._entry(fields, line, given, tuple(assumed)), self._folder)
        except AscendError as error:
            return self.refused(fields, line, error)
        if entry.problem and "isBias" in given:
            if given["isBias"] and not entry.problem.bias_dtype:
                self.note("A case has isBias 1 and no bias. To add one, set bias to true.")
            elif entry.problem.bias_dtype and not given["isBias"]:
                self.note("A case has isBias 0 and a bias. To drop it, set bias to false.")
        return entry

    def _with_settings(self, fields: Fields, is_long: bool, notes: list[str]) -> Fields:
        """A kernel or an operator among the settings takes the place of either in the row."""
        if "operator" in fields:
            fields = with_op(fields, self._folder)
        if not self.settings and "operator" not in fields:
            return fields
        operator = self.settings.get("operator", fields.get("operator"))
        states_op = fields.get("op") or "op" in self.settings or is_long or self.is_foreign
        if not states_op and (op := implied_op(operator, self._folder)):
            notes.append(f"Took op as {op}, from the operator's name.")
            fields = fields | {"op": op}
        settings = self.settings if is_long else self._fitting(self.settings, fields, operator)
        if settings.keys() & {"kernel", "operator"}:
            fields = fields | {"kernel": None, "operator": None}
        return fields | settings

    def _parsed(self, fields: Fields, is_long: bool) -> Fields:
        """A tiling in the user's own layout, and a count that is written in sizes, stay apart."""
        own = {}
        if is_own_tiling(fields.get("tiling"), is_long):
            own["own_tiling"], fields = fields["tiling"], fields | {"tiling": None}
            if not self.purpose.runs:
                self.note("A case's tiling is a function or raw bytes, so it was left out.")
        if isinstance(fields.get("block_dim"), str) and is_long:
            own["block_dim"], fields = fields["block_dim"], fields | {"block_dim": None}
        return parsed(self._used(fields)) | own

    def note(self, text: str) -> None:
        """Say it once, of the file. A row's own notes are part of its case's digest."""
        if text not in self.notes:
            self.notes.append(text)

    def note_unused(self) -> None:
        """Name the fields and options that came to nothing, once every row is read."""
        unused = list(self.unused)
        if self.is_foreign:
            idle = (name for name in self.defaults if name in _RECORDED - self._stated)
            unused += [f"the option for {name}" for name in idle]
        if unused:
            self.notes.append(f"{self.purpose.command} has no use for {', '.join(unused)}.")

    def refused(self, fields: Fields, line: int | None, error: AscendError) -> Entry:
        """The entry that `error` kept from being read. Only a few of its fields still matter."""
        kept: Fields = {}
        for name in _KEPT_WHEN_REFUSED:
            with suppress(AscendError):
                kept |= parsed({name: fields.get(name)})
        return self._entry(fields, line, kept, ()).refused(error)

    def remember(self, entry: Entry, notes: Iterable[str]) -> None:
        """Keep a row's notes for `remarks`."""
        for note in notes:
            self._first_with.setdefault(note, entry.place)

    def remarks(self) -> list[str]:
        """The notes on the file, and each note on its rows once, with their places."""
        on_rows = [f"{place}: {note}" for note, place in self._first_with.items()]
        if (more := len(on_rows) - _MOST_REMARKS) > 0:
            on_rows[_MOST_REMARKS:] = [f"{self.path}: Its rows have {more} more notes."]
        return [f"{self.path}: {note}" for note in self.notes] + on_rows

    def require_room(self, count: int) -> None:
        """Refuse the file if it has `count` cases and those are too many."""
        if count > self.purpose.limit:
            raise InputError(
                "bad-file",
                f"{self.path} is over the limit of {self.purpose.limit:,} rows or cases that "
                f"{self.purpose.command} takes at once. Split it.",
            )

    def _entry(self, raw: Fields, line: int | None, given: Fields, notes: tuple[str, ...]) -> Entry:
        name = str(raw.get("id") or "").strip()
        return Entry(self.path, line, name, given, notes, is_foreign=self.is_foreign)

    def _used(self, fields: Fields) -> Fields:
        known = self.purpose.fields
        used = {name: v for name, v in fields.items() if name in known or group_of(name) in known}
        if len(used) < len(fields):
            others = (name for name in fields if name not in used and fields[name] is not None)
            self.unused |= dict.fromkeys(map(group_of, others))
        return used

    def _defaults_for(self, given: Fields) -> Fields:
        defaults = self._fitting(self.defaults, self.defaults | given, None)
        if "op" in given and "op" in defaults and find_operator(given["op"]) not in MC2_OPERATORS:
            del defaults["ranks"]  # they came with the operator that the row overrules
        if "block_dim" in given and "kernel" not in given:
            defaults.pop("cores", None)
        if self.is_foreign:
            # A profile's reader takes these from the options, where the shapes leave a choice.
            self._stated |= {name for name in ("trans_a", "trans_b") if given.get(name)}
            return {name: value for name, value in defaults.items() if name not in _RECORDED}
        return defaults

    def _fitting(self, options: Fields, row: Fields, operator: object) -> Fields:
        """An option passes over the rows whose operator has no use for it."""
        if not options:
            return {}
        is_mc2 = find_operator(str(row.get("op"))) in MC2_OPERATORS
        idle = unused_by_mc2(bool(operator)) if is_mc2 else () if "op" in options else ("ranks",)
        if is_mc2 and (passed := [name for name in options if name in idle]):
            self.note(f"MC2 rows take no {', '.join(passed)}, so the options pass over them.")
        return {name: value for name, value in options.items() if name not in idle}
