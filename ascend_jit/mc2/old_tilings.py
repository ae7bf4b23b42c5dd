"""The deprecated tilings, which the server reads after an `Init` that has no initTiling."""

import struct

from ascend_jit.mc2.cc_tiling import IN_WINDOW
from ascend_jit.mc2.client import Shortcuts
from ascend_jit.mc2.collectives import ALL_GATHER, ALL_REDUCE, ALL_TO_ALL
from ascend_jit.mc2.enums import HcclCMDType
from ascend_jit.mc2.rank import OperatorLaunch

# Of the documented Mc2Msg: preparePosition, useBufferType, commAlg and hasCommOut.
_MESSAGE = struct.Struct("<I68xB10xB6xB5x")
_FULL_MESH = 1


def shortcuts_in(launch: OperatorLaunch) -> dict[HcclCMDType, Shortcuts]:
    """Version 1 starts with an Mc2Msg. Version 2 has no settings that take effect."""
    shortcuts = dict.fromkeys(HcclCMDType, Shortcuts())
    head = launch.tiled.data[: _MESSAGE.size].ljust(_MESSAGE.size, b"\0")
    version, buffer_type, algorithm, keeps_own_block = _MESSAGE.unpack(head)
    if version == 1 and algorithm == _FULL_MESH:
        if launch.chip.family != "Atlas A2":
            launch.forbid(
                "bad-cc-tiling",
                f"The tiling data starts with an Mc2Msg, which {launch.chip.name} does not take. "
                "Use an Mc2InitTiling, with InitV2.",
            )
        shortcuts[ALL_GATHER] = shortcuts[ALL_TO_ALL] = Shortcuts(not keeps_own_block)
        shortcuts[ALL_REDUCE] = Shortcuts(sends_from_window=buffer_type == IN_WINDOW)
    elif version != 2 and not launch.is_lenient:
        launch.warn_once(
            "unconfirmed-on-a2",
            "Without an initTiling, the server reads a deprecated struct at the start of the "
            "tiling data: an Mc2Msg whose preparePosition and commAlg are 1, or a version of 2. "
            "Neither is there, so every collective has default settings here. Use InitV2.",
        )
    return shortcuts
