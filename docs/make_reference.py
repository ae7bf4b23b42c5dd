"""Write the reference into a folder, from the declarations of the kernel-side calls."""

import dataclasses
import inspect
import re
import sys
import types
import typing
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, MutableSequence, Sequence
from enum import Enum
from pathlib import Path
from typing import Annotated, Any

from ascend_jit import ascendc, mc2
from ascend_jit.base.calls import forms_of

INDEX = """# Reference

The kernel-side names of `ascend_jit.ascendc`, and `mc2.Hccl`. `make reference` generates these
pages; `help()` has the same text.

| Page | Has |
|---|---|
{rows}

Each form of a call has a line, with the C++ type of each parameter. `T`, `U` and `V` are element
types. What follows a `*`, or has the type `typename`, is a template argument in C++. In Python the
former is a keyword. `CALL` stands for each name in the table below it.
A pipe is the queue of a core on which a call's work runs: `PIPE_S` for scalars, `PIPE_V` for
vectors, `PIPE_M` for the cube, `PIPE_MTE2` for copies from GM, `PIPE_MTE1` from L1 to L0,
`PIPE_MTE3` to GM, and `PIPE_FIX` from L0C. `PIPE_ALL` stands for all of them.
A call that only sets a register, such as the mask, issues no work and so has no pipe.

| Constant | Is |
|---|---|
| `ASCEND_IS_AIC`, `ASCEND_IS_AIV` | True on a cube core, and on a vector core |
| `half`, `float16`, `bfloat16`, `float32`, `int4` to `int64`, `uint8` to `uint64` | Types |
| `CFG_NORM`, `CFG_MDL`, `CFG_IBSHARE_NORM` | Each template's default `MatmulConfig` |
| `MM_CFG_BB` | `GetBasicConfig(128, 128, 128)` |
| `CFG_NZ`, `CFG_ROW_MAJOR` | The layouts in which `Fixpipe` writes |
| `MASK_PLACEHOLDER` | The `mask` to pass when `isSetMask` is false |
{sizes}
"""
# Each page's file, title and summary, and the modules or packages whose names it has.
AREAS = [
    ("memory", "Memory and tensors", "Tensors, `TPipe`, queues, buffers, pools and the workspace",
     "tensor tensor_list shapes places allocator pipe queues reservations pools workspace enums"),
    ("copies", "Copies", "`DataCopy` and its relatives, fills and atomics", "copies"),
    ("cube", "Cube", "`LoadData`, `Mmad`, `Fixpipe` and their registers", "cube"),
    ("vector", "Vector", "The vector unit's basic calls, and its masks", "vector"),
    ("high-level-vector", "High-level vector", "Activations, quantisation, softmax and their like",
     "advanced"),
    ("synchronisation", "Synchronisation", "Flags and barriers, within a core and between cores",
     "events sync handover"),
    ("system", "System and debugging", "Core indices, scalar calls, cache hints and printing",
     "system startup scalars tuning_aids debug kernel"),
    ("matmul", "Matmul", "`Matmul`, its types and its configs",
     "matmul registration presets callbacks matmul_api host"),
    ("hccl", "Hccl", "Collectives inside a kernel", "mc2"),
]  # fmt: skip
HOMES = {"RoundMode": "vector", "CubeFormat": "matmul"}  # of names that several areas share
HCCL = "Hccl", "GetHcclContext", "SetHcclContext", "HcclServerConfig"
HCCL_ENUMS = "HcclDataType", "HcclReduceOp", "HcclServerType", "CoreType", "MC2_BUFFER_LOCATION"
ELSEWHERE = "kernel", "GM_ADDR", "TCubeTiling"  # on pages that are written by hand
FIELD_COMMENT = re.compile(r"^    (\w+)(?::| =).*?  # (?!noqa|type:)(.*)$", re.MULTILINE)

Named = dict[Any, list[str]]  # each value's names, with its own first


def type_name(annotation: Any) -> str:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        is_tensor = arguments[0] in (ascendc.GlobalTensor, ascendc.LocalTensor)
        mark = arguments[1]
        return f"{arguments[0].__name__}<{mark}>" if is_tensor else str(mark)
    if origin in (typing.Union, types.UnionType):
        return " | ".join(map(type_name, arguments))
    if origin is tuple:
        return f"({', '.join(map(type_name, arguments))})"
    if annotation is ...:
        return "..."
    if origin in (Sequence, MutableSequence):
        return f"{type_name(arguments[0])}[]"
    if annotation in (None, types.NoneType):
        return "None"
    name = annotation if isinstance(annotation, str) else getattr(annotation, "__name__", "Any")
    return {"GmAddress": "GM_ADDR"}.get(name, name)


def line_for(name: str, form: Callable[..., Any]) -> str:
    signature, words = inspect.signature(form), list[str]()
    for parameter in signature.parameters.values():
        if parameter.name == "self":
            continue
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        word = "*" * (parameter.kind is parameter.VAR_POSITIONAL) + parameter.name
        word += f": {type_name(parameter.annotation)}"
        if parameter.default is not parameter.empty:
            word += f" = {default_name(parameter.default)}"
        words.append(word)
    result = type_name(signature.return_annotation)
    return f"{name}({', '.join(words)})" + f" -> {result}" * (result != "None")


def default_name(value: Any) -> str:
    constants = (n for n in ascendc.__all__ if n.isupper() and getattr(ascendc, n) is value)
    is_plain = value is None or type(value) in (bool, int, float, str, tuple)
    return repr(value) if is_plain else getattr(value, "name", None) or next(constants, "...")


def paragraphs_of(value: Any) -> list[str]:
    """Indented lines stay as they are, in a block."""
    texts = (inspect.getdoc(value) or "").split("\n\n")
    return [f"```text\n{text}\n```" if "\n  " in f"\n{text}" else text for text in texts]


def cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Without the columns that are empty."""
    kept = [index for index in range(len(titles)) if any(row[index] for row in rows)]
    lines = [" | ".join(cell(row[index]) for index in kept) for row in (titles, *rows)]
    head, *body = (f"| {line} |" for line in lines)
    return "\n".join([head, "|---" * len(kept) + "|", *body])


def others(names: list[str]) -> str:
    return f" Also spelled {' and '.join(f'`{name}`' for name in names[1:])}." * bool(names[1:])


def entries(calls: Named, notes: list[str]) -> Iterator[str]:
    """Calls with the same forms and closing paragraphs share them. `notes` are printed apart."""
    groups = defaultdict[tuple[tuple[str, ...], ...], list[Any]](list)
    for call in calls:
        forms = tuple(line_for("", form) for form in forms_of(call))
        rest = tuple(paragraphs_of(call)[1:])
        alone = () if rest or forms[1:] else tuple(calls[call])  # sharing would save nothing
        groups[forms, rest, alone].append(call)
    for (forms, rest, _), group in groups.items():
        texts = {calls[call][0]: paragraphs_of(call)[0] + others(calls[call]) for call in group}
        name = "CALL" if group[1:] else calls[group[0]][0]
        yield "\n".join(["```text", *(name + form for form in forms), "```"])
        if group[1:]:
            yield table(["CALL", "Does"], [(f"`{name}`", text) for name, text in texts.items()])
        else:
            yield texts[name]
        yield from (text for text in rest if text not in notes)
        numbers = [notes.index(text) + 1 for text in rest if text in notes]
        if numbers:
            yield f"See {' and '.join(f'[note {n}](#note-{n})' for n in numbers)}."


def shared_notes(calls: Named) -> list[str]:
    """The closing paragraphs that several entries would repeat."""
    kinds = dict.fromkeys(
        (tuple(line_for("", form) for form in forms_of(call)), tuple(paragraphs_of(call)[1:]))
        for call in calls
    )
    counts = Counter(text for _, rest in kinds for text in rest)
    return [text for text, count in counts.items() if count > 1]


def comments_in(kind: type) -> dict[str, str]:
    """The comment that ends each field's or member's line."""
    comments: dict[str, str] = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("ascend_jit"):
            source = inspect.getsource(sys.modules[base.__module__])
            body = re.search(rf"^class {base.__name__}\b.*\n(?:(?: .*)?\n)*", source, re.MULTILINE)
            comments.update(FIELD_COMMENT.findall(body[0] if body else ""))
    return comments


def members_of(kind: type[Enum]) -> str:
    comments = comments_in(kind)
    return ", ".join(
        f"`{name}`" + (f" ({comments[name]})" if name in comments else "")
        for name in kind.__members__
    )


def fields_of(kind: Any) -> str:
    comments, rows = comments_in(kind), []
    for field in dataclasses.fields(kind):
        has_default = field.default is not dataclasses.MISSING
        default = default_name(field.default) if has_default else ""
        if field.init:
            name = field.name
            rows.append((f"`{name}`", type_name(field.type), default, comments.get(name, "")))
    return table(["Field", "Type", "Default", "Unit or meaning"], rows)


def calls_of(owner: type) -> Named:
    """Its constructor and methods, but for those of a base that has its own section."""
    bases = owner.__mro__[:-1]
    inherited = {n for base in bases[1:] if base.__name__ in ascendc.__all__ for n in dir(base)}
    members = {name: member for base in bases[::-1] for name, member in vars(base).items()}
    calls = defaultdict[Any, list[str]](list)
    for name, member in sorted(members.items(), key=lambda item: item[0] != "__init__"):
        member = member.__func__ if isinstance(member, staticmethod) else member
        is_new = name == "__init__" or (name[0].isupper() and name not in inherited)
        if inspect.isfunction(member) and is_new:
            calls[member].append(owner.__name__ if name == "__init__" else name)
    return calls


def page(title: str, values: Named) -> str:
    calls = {value: names for value, names in values.items() if inspect.isfunction(value)}
    kinds = {value: names for value, names in values.items() if value not in calls}
    enums = sorted((kind for kind in kinds if issubclass(kind, Enum)), key=lambda k: k.__name__)
    structs = [kind for kind in kinds if dataclasses.is_dataclass(kind)]
    parts, notes = [f"# {title}", "[The index](../reference.md) says how to read this page."], []
    for owner in (kind for kind in kinds if kind not in (*enums, *structs)):
        parts += [f"## {owner.__name__}", *paragraphs_of(owner), *entries(calls_of(owner), [])]
    if calls:
        notes = shared_notes(calls)
        parts += ["## Calls", *entries(calls, notes)]
    for number, note in enumerate(notes, 1):
        parts += [f"### Note {number}", note]
    parts += ["## Structs"] * bool(structs)
    for kind in structs:
        first, *rest = paragraphs_of(kind)
        parts += [f"### {kind.__name__}", first + others(kinds[kind]), *rest, fields_of(kind)]
    if enums:
        rows = [
            (f"`{kind.__name__}`", f"{kind.__doc__}{others(kinds[kind])}", members_of(kind))
            for kind in enums
        ]
        parts += ["## Enumerations", table(["Name", "Says", "Members"], rows)]
    return "\n\n".join(parts) + "\n"


def place_of(value: Any) -> tuple[str, int]:
    """The page that has a value, and its module's turn there."""
    if value.__name__ in HOMES:
        return HOMES[value.__name__], 0
    room, *inner = value.__module__.split(".")[1:]
    module = inner[0] if room in ("ascendc", "base") else room
    for file, _, _, modules in AREAS:
        if module in modules.split():
            return file, modules.split().index(module)
    raise LookupError(f"No page has {value.__module__}. Add it to AREAS.")


def pages() -> dict[str, str]:
    public = {name: getattr(ascendc, name) for name in ascendc.__all__ if name not in ELSEWHERE}
    public |= {name: getattr(mc2, name) for name in (*HCCL, *HCCL_ENUMS)}
    named = [
        (place_of(value), value.__module__, name != value.__name__, name, value)
        for name, whole in public.items()
        for value in getattr(whole, "parts", [whole])
        if inspect.isfunction(value) or inspect.isclass(value)
    ]
    areas: dict[str, Named] = {file: defaultdict(list) for file, *_ in AREAS}
    for (file, _), _, _, name, value in sorted(named, key=lambda entry: entry[:4]):
        areas[file][value].append(name)
    rows = (f"| [{title}](reference/{file}.md) | {summary} |" for file, title, summary, _ in AREAS)
    sizes = (
        f"| `{name}` | The {value} bytes of {name.split('_')[1]} that a kernel may use |"
        for name, value in public.items()
        if name.startswith("ASC_")
    )
    return {
        "reference.md": INDEX.format(rows="\n".join(rows), sizes="\n".join(sizes)),
        **{f"reference/{file}.md": page(title, areas[file]) for file, title, _, _ in AREAS},
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "reference").mkdir(exist_ok=True)
    for path, text in pages().items():
        (folder / path).write_text(text)
