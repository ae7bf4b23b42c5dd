"""The plain structs that a kernel gets in place of the host's BEGIN_TILING_DATA_DEF classes."""

from typing import NamedTuple


class Field(NamedTuple):
    type: str
    length: int  # 0, unless it is an array
    is_struct: bool


class Structs(NamedTuple):
    """An operator's, by their names on the host."""

    fields: dict[str, dict[str, Field]]
    registered: list[str]  # the default one, and then those for single keys


def bare_name(name: str) -> str:
    """Without its namespaces, as the kernel knows a twin."""
    return name.partition("<")[0].rpartition("::")[2]


def twins_of(structs: Structs) -> str:
    """A header, in which each struct is laid out as include/ascend_jit/tiling_data.h has it."""
    lines: dict[str, str] = {}

    def add(name: str) -> None:
        members = []
        for member, field in structs.fields[name].items():
            if field.type in structs.fields:  # or else it is a number, or one of the API's structs
                add(field.type)
            kind = f"alignas(8) {bare_name(field.type)}" if field.is_struct else field.type
            members.append(f"{kind} {member}{f'[{field.length}]' if field.length else ''};")
        lines[name] = f"class alignas(8) {bare_name(name)} {{ public: {' '.join(members)} }};\n"

    for name in structs.registered:
        add(name)
    return "".join(lines.values())
