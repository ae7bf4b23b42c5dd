"""Where C++'s `Hccl` has a pointer and Python's a value: its context, its tilings, its arrays."""

import struct
from array import array
from typing import Any

from ascend_jit.base.errors import KernelError
from ascend_jit.cxx.running.memory import CONTEXTS, SPACE
from ascend_jit.cxx.running.values import address_bytes, gm_address, text
from ascend_jit.machine.memory import GmAddress
from ascend_jit.mc2 import Hccl, Mc2CcTiling, Mc2CcTilingConfig, Mc2InitTiling
from ascend_jit.mc2.rank import operator_launch
from ascend_jit.mc2.server import Server

_WORD = struct.Struct("Q")
_CONTEXT_NUMBERS = CONTEXTS[:: len(CONTEXTS) // 2]  # by the communicator's index


def context_bytes(context: Server | GmAddress | None) -> bytes:
    if not isinstance(context, Server):  # whatever SetHcclContext was given
        return address_bytes(context)
    servers = operator_launch("GetHcclContext").servers
    return _WORD.pack(_CONTEXT_NUMBERS[servers.index(context)])


def context_at(number: int) -> Server | GmAddress | None:
    if number not in _CONTEXT_NUMBERS:
        return gm_address(number)
    return operator_launch("Hccl").servers[_CONTEXT_NUMBERS.index(number)]


def init_v2(hccl: Hccl, context: Any, address: int, head: bytes) -> None:
    """`head` is a copy of what lies at the `address` that InitV2 was given."""
    if not address or SPACE.at(address):
        raise KernelError(
            "bad-cc-tiling",
            f"InitV2 got {'an address in GM' if address else 'a null pointer'}, and needs the "
            "core's own copy of the tiling. Pass the address of GET_TILING_DATA's struct.",
        )
    hccl.InitV2(context, Mc2InitTiling.from_bytes(head))
    launch = operator_launch("InitV2")
    if not launch.tiled.data.startswith(head):
        launch.forbid(
            "bad-cc-tiling",
            "InitV2's pointer does not lead to the Mc2InitTiling that the tiling function filled. "
            "Pass the address of GET_TILING_DATA's struct, as in InitV2(context, &tilingData).",
        )


def check_own_copy(offset: int, word: int) -> None:
    """The server reads the launch's Mc2CcTiling, but a core takes its opType from its own."""
    launch = operator_launch("SetCcTilingV2")
    if not launch.tiled.data.startswith(_WORD.pack(word), offset):
        launch.forbid(
            "bad-cc-tiling",
            f"SetCcTilingV2 reads at byte {offset} of the struct that InitV2 was given, and the "
            "Mc2CcTiling is not there. Give InitV2 the whole tiling struct, and keep that alive "
            "until the last SetCcTilingV2.",
        )


def tiling_in_gm(call: bytes, number: int) -> GmAddress | None:
    if number and not SPACE.at(number):
        raise KernelError(
            "bad-cc-tiling",
            f"{text(call)} got a pointer to the core's own memory, and needs one into the tiling "
            "data in GM. Cast the kernel's last argument, or use InitV2 and SetCcTilingV2.",
        )
    return gm_address(number)


def numbers_in(data: bytes) -> list[int]:
    return array("Q", data).tolist()


def get_tiling(config: Mc2CcTilingConfig, tiling: Mc2InitTiling | Mc2CcTiling) -> bytes:
    """The status, and then the tiling."""
    return struct.pack("I", config.GetTiling(tiling)) + bytes(tiling)
