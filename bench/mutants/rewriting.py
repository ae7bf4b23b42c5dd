"""A source's text with one mutant in it or, for C++, with all of them to choose from."""

from collections import defaultdict
from collections.abc import Sequence

from bench.mutants.mutations import Edit, Form, Mutant
from bench.mutants.sources import Source, Span


def applied(source: Source, mutant: Mutant) -> str:
    text = source.text
    for form, (start, end), new in sorted(mutant.edits, key=lambda edit: edit.span, reverse=True):
        newline = "\n" + " " * (start - source.text.rfind("\n", 0, start) - 1)
        if form is Form.BEFORE:
            new = new + newline + text[start:end]
        elif form is Form.AFTER:
            new = text[start:end] + newline + new
        text = text[:start] + (new or "pass" * source.is_python) + text[end:]
    return text


def is_switchable(mutant: Mutant) -> bool:
    return all(edit.form is not Form.DECLARATION for edit in mutant.edits)


def with_switches(source: Source, mutants: Sequence[Mutant]) -> str:
    """Each edit goes behind a test of `isMutant`, and every line keeps its number."""
    # By place: what opens there, outermost first, and what closes there, innermost first.
    opening: dict[int, list[tuple[int, str]]] = defaultdict(list)
    closing: dict[int, list[tuple[int, str]]] = defaultdict(list)
    for number, mutant in enumerate(mutants):
        for edit in mutant.edits if is_switchable(mutant) else ():
            (start, end), (head, tail) = edit.span, _switch(number, edit)
            size = _size(edit.span, edit.form)
            opening[start].append((-size, head))
            closing[end].append((size, tail))
    pieces, done = [], 0
    for place in sorted({*opening, *closing}):
        marks = sorted(closing[place]) + sorted(opening[place])
        pieces += [source.text[done:place], *(mark for _, mark in marks)]
        done = place
    return "".join([*pieces, source.text[done:]])


def _size(span: Span, form: Form) -> int:
    """A statement goes around the expression that is all of it, and its neighbours around both."""
    return 3 * (span.end - span.start) + {Form.EXPRESSION: 0, Form.STATEMENT: 1}.get(form, 2)


def _switch(number: int, edit: Edit) -> tuple[str, str]:
    test = f"isMutant({number})"
    if edit.form is Form.EXPRESSION:
        return f"({test} ? {edit.text} : ", ")"
    if edit.form is Form.STATEMENT:
        return f"({test} ? (void)({edit.text or 0}) : (void)(", "))"
    moved = f" if ({test}) {{ {edit.text}; }} "
    return (moved, "") if edit.form is Form.BEFORE else ("", moved)
