"""The mistakes that we make on purpose. One set of rules serves both languages."""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from ascend_jit.ascendc import HardEvent
from bench.mutants.sources import Call, Source, Span, Statement

SYNCHRONISATION = ONE_END, BOTH_ENDS, FLAG_MOVED, BARRIER, BETWEEN_CORES, QUEUE, POSITION, RESET = (
    "One end of a flag dropped or mistyped",
    "Both ends of a flag dropped or mistyped",
    "Flag moved",
    "`PipeBarrier` dropped, moved or mistyped",
    "Flag or wait between cores dropped, moved or mistyped",
    "Queue call dropped or moved",
    "Queue at another position",
    "Reset of a mode dropped",
)
OTHERS = SHIFTED, UNSHIFTED, NO_TAIL, SWAPPED, NO_CALL = (
    "Offset shifted by 1, 16 or -16",
    "Offset dropped",
    "`SetTail` or `SetSingleShape` dropped",
    "Extents swapped",
    "Any other call dropped",
)
_KINDS = {  # of a call, by its text
    ONE_END: r"(Set|Wait)Flag\b",
    BOTH_ENDS: r"\w+[<(](\w+(::|\.))?HardEvent",  # a kernel's own helper
    BARRIER: r"PipeBarrier\b",
    BETWEEN_CORES: r"CrossCore|SyncAll|Wait|Notify|IBSet|IBWait",
    QUEUE: r"EnQue|DeQue|FreeTensor",
    RESET: r"SetAtomicNone|DisableDmaAtomic|SetMaskNorm|ResetMask|SetHF32(Mode)?\(.*(alse|DISABLE)",
}
_TWINS = {"M": "N", "N": "Ka", "Ka": "M", "Kb": "N", "baseM": "baseN", "baseN": "baseM"}
_TWINS |= {"singleCoreM": "singleCoreN", "singleCoreN": "singleCoreM", "singleCoreK": "singleCoreN"}
_OTHER_PIPE = {"V": "MTE2", "MTE2": "MTE3", "MTE3": "V", "FIX": "M", "M": "MTE1", "MTE1": "MTE2"}
_OTHER_PIPE |= {"ALL": "MTE2"}
_OTHER_POSITION = {"VECIN": "VECOUT", "VECOUT": "VECIN", "VECCALC": "VECOUT"}
_TAKE_A_TENSOR = ("SetTensor", "SetBias", "SetQuantV", "Iterate", "GetTensorC", "DataCopy")
_EVENT = re.compile(r"(?<=HardEvent::)\w+|(?<=HardEvent\.)\w+")
_PIPE = re.compile(r"(?<=PIPE_)\w+")

# What an edit's span is. DECLARATION cannot be chosen while a C++ program runs.
Form = Enum("Form", "STATEMENT EXPRESSION BEFORE AFTER DECLARATION")


class Edit(NamedTuple):
    form: Form
    span: Span  # for BEFORE and AFTER, that of the statement beside which the text goes
    text: str = ""  # with none, a statement is dropped


class Mutant(NamedTuple):
    kind: str
    edits: tuple[Edit, ...]

    def describe(self, source: Source) -> str:
        first, last = self.edits[0], self.edits[-1]
        change = f"-> {first.text}" if first.text else "dropped"
        if last.form in (Form.BEFORE, Form.AFTER):
            change = f"moved {last.form.name.lower()} line {source.line_at(last.span.start)}"
        elif len(self.edits) > 1:
            change += f", and {len(self.edits) - 1} more"
        return f"{source.line_at(first.span.start)}: {source[first.span]} {change}"


def mutants_of(source: Source) -> list[Mutant]:
    mutants = [*_flag_pairs(source), *_queues(source)]
    for block in source.blocks():
        for index, statement in enumerate(block):
            if not (call := source.call_in(statement)):
                if re.fullmatch(r"\w+ = \S+DeQue\S+", source[statement.span]):
                    mutants += _moves(source, block, index, QUEUE)
            elif kind := _kind_of(source, call):
                mutants += _slips(source, call, kind)
                moved = FLAG_MOVED if kind in (ONE_END, BOTH_ENDS) else kind
                mutants += _moves(source, block, index, moved) if kind != RESET else ()
            else:
                mutants += _other_slips(source, call)
    for match in source.find(rf"\b(\w[\w.]*)\.({'|'.join(_TWINS)})\b"):
        edit = Edit(Form.EXPRESSION, Span(*match.span()), f"{match[1]}.{_TWINS[match[2]]}")
        mutants.append(Mutant(SWAPPED, (edit,)))
    return list(dict.fromkeys(mutants))


def _kind_of(source: Source, call: Call) -> str | None:
    text = source[Span(call.span.start + len(call.owner), call.span.end)]
    return next((kind for kind, pattern in _KINDS.items() if re.match(pattern, text)), None)


def _with(source: Source, call: Call, argument: Span, text: str) -> str:
    """The call with another argument."""
    head, tail = Span(call.span.start, argument.start), Span(argument.end, call.span.end)
    return source[head] + text + source[tail]


def _mistyped_events(text: str) -> Iterator[str]:
    """Reversed, with another setter, and with another waiter."""
    for event in _EVENT.findall(text)[:1]:
        setter, waiter = event.split("_")
        is_cubes = {setter, waiter} & {"M", "MTE1", "FIX"}
        others = ("MTE1", "M", "MTE2", "FIX") if is_cubes else ("MTE2", "V", "MTE3")
        others = [pipe for pipe in others if pipe not in (setter, waiter)]
        for choices in (
            [f"{waiter}_{setter}"],
            [f"{other}_{waiter}" for other in others],
            [f"{setter}_{other}" for other in others],
        ):
            for choice in [each for each in choices if each in HardEvent.__members__][:1]:
                yield _EVENT.sub(choice, text)


def _slips(source: Source, call: Call, kind: str) -> Iterator[Mutant]:
    """One synchronising call, dropped or mistyped."""
    text = source[call.span]
    texts = ["", *_mistyped_events(text)]
    texts += [_PIPE.sub(_OTHER_PIPE[p], text) for p in _PIPE.findall(text) if p in _OTHER_PIPE]
    if call.name.endswith("Flag") and call.arguments:
        texts.append(_with(source, call, call.arguments[0], f"({source[call.arguments[0]]}) ^ 1"))
    return (Mutant(kind, (Edit(Form.STATEMENT, call.span, each),)) for each in texts)


def _moves(source: Source, block: list[Statement], index: int, kind: str) -> Iterator[Mutant]:
    """Past the nearest statement that does more than name a value, each way."""
    span = block[index].span
    names = set(re.findall(r"\w+", source[span])) - {"AscendC", "ac"}
    for form, others in ((Form.BEFORE, block[:index][::-1]), (Form.AFTER, block[index + 1 :])):
        for other in others:
            text, call = source[other.span], source.call_in(other)
            is_plain = not (call or other.blocks)
            ends = min(span.start, other.span.start), max(span.end, other.end)
            crosses_directive = not source.is_python and "#" in source.text[slice(*ends)]
            is_jump = re.match(r"(return|break|continue|case|default)\b", text)
            if crosses_directive or is_jump or (is_plain and names & _bound_by(text)):
                break
            if is_plain and not re.search(r"DeQue|AllocTensor|GetValue", text):
                continue
            # To move it up past another such call is to move that one down.
            if not (form is Form.BEFORE and call and _kind_of(source, call)):
                moved = Edit(form, Span(other.span.start, other.end), source[span])
                yield Mutant(kind, (Edit(Form.STATEMENT, span), moved))
            break


def _bound_by(statement: str) -> set[str]:
    """The names that it may declare or assign: with no comma in it, only one."""
    names = re.findall(r"(\w+) ?(?:[-+*/^]?= |[,({]|$)", statement)
    return set(names if "," in statement else names[:1])


def _flag_pairs(source: Source) -> Iterator[Mutant]:
    """A set with the wait that follows it, or else all other sets and waits of one event."""
    groups: dict[object, list[Call]] = defaultdict(list)
    for block in source.blocks():
        texts = [source[statement.span] for statement in block]
        for index, call in enumerate(map(source.call_in, block)):
            if call and call.name.startswith("CrossCore"):
                groups[BETWEEN_CORES, source[call.arguments[0]]].append(call)
            elif call and _kind_of(source, call) == ONE_END:
                first = index - (call.name == "WaitFlag")
                pair = texts[max(first, 0) : first + 2]
                is_pair = pair[1:] == [pair[0].replace("SetFlag", "WaitFlag")] != pair[:1]
                key = block[first].span if is_pair else "".join(_EVENT.findall(texts[index]))
                groups[BOTH_ENDS, key].append(call)
    for (kind, _), calls in groups.items():
        if len({call.name for call in calls}) == 2:
            choices = (["", *_mistyped_events(source[call.span])] for call in calls)
            for texts in zip(*choices, strict=True):
                edits = (Edit(Form.STATEMENT, c.span, t) for c, t in zip(calls, texts, strict=True))
                yield Mutant(kind, tuple(edits))


def _queues(source: Source) -> Iterator[Mutant]:
    """Without its DeQue, a kernel goes on with the tensor that it had. `Bypass` hands that over."""
    positions = "|".join(_OTHER_POSITION)
    for match in re.finditer(rf"\bTQue[<(][\w:.]*?({positions})\b", source.code):
        edit = Edit(Form.DECLARATION, Span(*match.span(1)), _OTHER_POSITION[match[1]])
        yield Mutant(POSITION, (edit,))
    calls = defaultdict(list)
    for match in source.find(r"(\w+(?:\[\w+\])?)\.(?:template )?(?:EnQue|DeQue)\b"):
        calls[match[1]].append(source.call_at(match.start()))
    for queue, uses in calls.items():
        for keeps_enque in (False, True) if len({call.name for call in uses}) == 2 else ():
            edits = (_bypassed(source, queue, call, keeps_enque) for call in uses)
            yield Mutant(QUEUE, tuple(edits))


def _bypassed(source: Source, queue: str, call: Call, keeps_enque: bool) -> Edit:
    text, is_enque = source[call.span], call.name == "EnQue"
    if source.is_python:
        bypass = f"Bypass({queue})"
    else:
        tensor = source[call.arguments[0]] if is_enque else text
        bypass = f"Bypass<decltype({tensor})>(&{queue}, AscendC::GetBlockIdx())"
    passing = f"{bypass}.put({source[call.arguments[0]]})" if is_enque else f"{bypass}.take()"
    both = f"({passing}, {text})" if is_enque and keeps_enque else passing
    return Edit(Form.EXPRESSION, call.span, both)


def _other_slips(source: Source, call: Call) -> Iterator[Mutant]:
    is_tail = call.name in ("SetTail", "SetSingleShape")
    if call.name != "SetGlobalBuffer":  # nobody forgets it for long, and it would pad the score
        is_macro = call.name.isupper() and not source.is_python
        edit = Edit(Form.DECLARATION if is_macro else Form.STATEMENT, call.span)
        yield Mutant(NO_TAIL if is_tail else NO_CALL, (edit,))
    if (is_tail or call.name == "SetOrgShape") and len(call.arguments) > 1:
        first, second = call.arguments[:2]
        swapped = f"{source[second]}, {source[first]}"
        text = _with(source, call, Span(first.start, second.end), swapped)
        yield Mutant(SWAPPED, (Edit(Form.STATEMENT, call.span, text),))
    for tensor in call.arguments[:1] if call.name.startswith(_TAKE_A_TENSOR) else ():
        whole, index = re.fullmatch(r"(.*?)(\[.*\])?", source[tensor]).groups()
        texts = [(SHIFTED, f"{source[tensor]}[{shift}]") for shift in (1, 16, -16)]
        for kind, text in texts + [(UNSHIFTED, whole)] * bool(index):
            edit = Edit(Form.STATEMENT, call.span, _with(source, call, tensor, text))
            yield Mutant(kind, (edit,))
