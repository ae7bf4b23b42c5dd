"""Leaving out of the host's compilation the bodies that only make sense on a device.

A function that declares a variable only under `#if __NPU_ARCH__ == 2201` does not compile for the
host, which never runs it.
"""

import re
from collections.abc import Iterator

from ascend_jit.cxx.building.tokens import Token, closer_of, users_tokens

PLACES = ("__aicore__", "__host__")  # macros, which the preprocessor must leave as they are
_OF_A_DEVICE = ("__aicore__", "__global__")
_NEEDED_BY_THE_HOST = frozenset(["__host__", "constexpr"])
_TASK_TYPE = re.compile(r"KERNEL_TASK_TYPE_DEFAULT\([\w:]*\)")


def without_device_bodies(host: str, device: str) -> str:
    """The host's text without the `PLACES`, and with a trap for each body that `device` lacks."""
    tokens, characters = users_tokens(host, (*_OF_A_DEVICE, *PLACES)), [*host]
    dropped = [token for token in tokens if token.text in PLACES]
    for first, last in _bodies_in(tokens):
        if (body := host[tokens[first].start : tokens[last].end]) not in device:
            dropped += tokens[first + 1 : last]
            characters[tokens[first].start] += (
                f"{''.join(_TASK_TYPE.findall(body))} __builtin_trap();"
            )
    for text, start, end in dropped:
        characters[start:end] = re.sub(r".", " ", text)  # every line stays in place
    return "".join(characters)


def _bodies_in(tokens: list[Token]) -> Iterator[tuple[int, int]]:
    """The indices of the braces of each function that only a device runs."""
    head, index = set[str](), 0
    while index < len(tokens):
        word = tokens[index].text
        is_devices = not head.isdisjoint(_OF_A_DEVICE) and head.isdisjoint(_NEEDED_BY_THE_HOST)
        if is_devices and word in "({" and (closer := closer_of(tokens, index)):
            # Braces after a name initialise a constructor's member.
            if word == "{" and not (":" in head and tokens[index - 1].text.isidentifier()):
                yield index, closer
                head.clear()
            index = closer
        elif word in ";{}":
            head.clear()
        elif word != ":" or is_devices:  # not that of `public:`
            head.add(word)
        index += 1
