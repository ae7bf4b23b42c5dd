"""The cores that a kernel runs on, where its source does not say.

The vendor's compiler goes by the instructions that the kernel reaches. We go by the names.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from ascend_jit.cxx.building.tokens import Token, outermost

_OF_THE_CUBE = frozenset(["Matmul", "MatmulImpl", "MatmulClient", "Fixpipe"])
_OF_VECTORS = frozenset(
    ["VECIN", "VECOUT", "VECCALC", "LCM", "TBuf", "Fill", "InitOutput", "InitGlobalMemory"]
)
_END_A_NAME = frozenset("({[=:;")


class Definitions:
    """For each name that a file defines outside its functions, the names that it mentions."""

    def __init__(self, tokens: list[Token]) -> None:
        self._mentions: dict[str, set[str]] = defaultdict(set)
        pairs = pairwise(token.text for token in tokens)
        self._own = {name: kind for kind, name in pairs if kind in ("void", "class", "struct")}
        for declaration in _declarations(tokens):
            for name in _names_defined_by(declaration):
                self._mentions[name].update(self._names_in(declaration))

    def type_for(self, body: list[Token], cube_only: bool) -> str:
        reached, new = set[str](), self._names_in(body)
        while new:
            reached |= new
            new = {word for name in new for word in self._mentions.get(name, ())} - reached
        reached = {name.removeprefix("AscendC::") for name in reached if "AscendC::" in name}
        if not reached & _OF_THE_CUBE:
            return "KERNEL_TYPE_AIV_ONLY"
        has_clients = not cube_only and reached & {"Matmul", "MatmulClient"}
        is_mixed = has_clients or reached & _OF_VECTORS
        return "KERNEL_TYPE_MIX_AIC_1_2" if is_mixed else "KERNEL_TYPE_AIC_ONLY"

    def _names_in(self, tokens: list[Token]) -> set[str]:
        """The vendor's names get their namespace, since the file may have a `Matmul` of its own."""
        words = ["", "", *(token.text for token in tokens), ""]
        names = set(words)
        for index, word in enumerate(words):
            if word in _OF_THE_CUBE or word in _OF_VECTORS:
                is_qualified = words[index - 2 : index] in (["AscendC", "::"], ["matmul", "::"])
                is_a_type = self._own.get(word) == "void" and words[index + 1] == "<"
                if word not in self._own or is_qualified or is_a_type:
                    names.add(f"AscendC::{word}")
        return names


def _declarations(tokens: list[Token]) -> Iterator[list[Token]]:
    start = depth = 0
    for index, token in enumerate(tokens):
        if token.text == "{" and not depth and _opens_a_scope(tokens[start:index]):
            start = index + 1
        elif token.text == "{":
            depth += 1
        elif token.text in "};":
            depth -= token.text == "}" and depth > 0
            if not depth:
                yield tokens[start : index + 1]
                start = index + 1


def _opens_a_scope(head: list[Token]) -> bool:
    words = [token.text for token in head]
    return "namespace" in words[:2] or (len(words) == 2 and words[0] == "extern")


def _names_defined_by(declaration: list[Token]) -> list[str]:
    """The declared name, and those that qualify it: a member counts as a part of its class."""
    names: list[str] = []
    previous = ""
    for word in (declaration[index].text for index in outermost(declaration)):
        if word in _END_A_NAME and not previous.startswith("__"):  # or it is an attribute's
            break
        if word.isidentifier() and word != "final":
            names = [*names, word] if previous == "::" else [word]
        previous = word
    return names
