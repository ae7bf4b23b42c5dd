"""The errors for names that are not emulated."""

import difflib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ascend_jit.base.errors import InputError, unsupported

# Parts of the names of the 950's small floats, and of the scales of its MX types.
_MARKS_OF_950 = ("fp8", "float8", "fp4", "float4", "withscale", "tensorscale", "mxmatmul")
_REASONS = {
    name: reason
    for names, reason in {
        "GetBaseAddr Print ToFile": "only the vendor's build for a CPU has it. Use GetPhyAddr for "
        "an address, and DumpTensor for values",
        "GetOffsetC": "the vendor reserves it, and it gives nothing on a chip",
        "GetProgramCounter": "a kernel has no code of the chip's here",
        "CheckLocalMemoryIA CheckLocalMemoryIAParam": "the chip's watchpoints are not modelled",
        "GetCtrlSpr SetCtrlSpr GetSaturationFlag SetSaturationFlag": "the control register is not "
        "modelled. Use the calls that set its modes, such as SetAtomicAdd",
        "TensorTrait MakeTensorTrait": "only C++ has it. Give the tensor its plain element type",
        "Async": "only C++ has it. Call the function under `if ASCEND_IS_AIC` or `ASCEND_IS_AIV`",
        "HcclCombineOpParam": "the fields of Hccl's context are not documented. Use GetRankId, "
        "GetRankDim, GetWindowsInAddr and GetWindowsOutAddr",
        "GET_TILING_DATA GET_TILING_DATA_WITH_STRUCT": "only an operator project's kernel has it. "
        "Name the project's folder with --op or load_operator, and not its file",
        "AlltoAllvWrite": "Atlas A2 and A3 lack it. Use AlltoAll",
        "set_vector_mask": "only C++ has the compiler's spelling. Use SetVectorMask",
        "CreateCubeResGroup CubeResGroupHandle KfcWorkspace": "messages of your own between vector "
        "and cube cores are not modelled. Use CrossCoreSetFlag",
        "GetUBSizeInBytes GetRuntimeUBSize GetVecLen Mutex AllocMutexID ReleaseMutexID Nop "
        "NumericLimits ResetCtrlSpr MarkStamp": "Atlas A2 and A3 lack it",
    }.items()
    for name in names.split()
}
_LIKENESS = 0.72  # of two names, below which one is no help in finding the other


class MissingName(InputError, AttributeError):
    """Also an AttributeError, so that `hasattr` works."""


class NamesWhatIsMissing:
    """A class of Ascend C's, whose missing methods are diagnosed."""

    __slots__ = ()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise missing_name(type(self).__name__, name, dir(type(self)))


def only_on_950(feature: str, instead: str = "") -> InputError:
    return unsupported(f"{feature}, a feature of the Ascend 950,", instead)


def nearest_hint(name: str, known: Iterable[str]) -> str:
    """A last sentence for a message, if a public name is like `name` but for case and such."""
    if name.startswith("_"):  # Python probes for its own names, and shows no message
        return ""
    keys = {each: _key(each) for each in known if each != name and each[0] != "_"}
    best = difflib.get_close_matches(_key(name), keys.values(), 1, _LIKENESS)
    spellings = [each for each, key in keys.items() if key in best]
    matches = difflib.get_close_matches(name, spellings, 1, 0)
    return f" The nearest name is {matches[0]}." if matches else ""


def _key(name: str) -> str:
    return name.lower().replace("_", "")


def missing_name(owner: str, name: str, known: Iterable[str] = ()) -> MissingName:
    """`known` has the names that `owner` does have."""
    if owner == "ascendc" and any(mark in name.lower() for mark in ("hccl", "mc2", "tiling_")):
        return MissingName(
            "unsupported", f"Look for {name} in ascend_jit.mc2, which docs/mc2.md describes."
        )
    whole = f"{owner}.{name}" if owner else name
    if any(mark in name.lower() for mark in _MARKS_OF_950):
        return MissingName("unsupported", only_on_950(whole).message)
    if name in _REASONS:
        return MissingName("unsupported", f"{whole} is not emulated: {_REASONS[name]}.")
    return MissingName(
        "unsupported",
        f"{whole} is not emulated, or is misspelled. docs/reference.md lists what is."
        + nearest_hint(name, known),
    )
