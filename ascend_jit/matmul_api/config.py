"""`MatmulConfig`: a template and its switches, and the enumerations that they use."""

from dataclasses import dataclass, fields
from enum import IntEnum, IntFlag
from typing import Any, NoReturn, TypeVar

from ascend_jit.base.calls import with_declared_calls
from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import KernelError, shorten, unsupported
from ascend_jit.base.integers import INT32_MAX, as_bounded, as_flag
from ascend_jit.base.missing import MissingName, only_on_950
from ascend_jit.host import ScheduleType


class IterateOrder(IntEnum):
    """The axis along which `Iterate` advances first. UNDEF leaves that to the tiling."""

    ORDER_M = 0
    ORDER_N = 1
    UNDEF = 2  # the tiling decides


class IterateMode(IntFlag):
    """The ways to run an object that are compiled in."""

    ITERATE_MODE_NORMAL = 1
    ITERATE_MODE_ALL = 2
    ITERATE_MODE_BATCH = 4
    ITERATE_MODE_N_BATCH = 8
    ITERATE_MODE_DEFAULT = 0xFF


class MatmulPolicy(IntEnum):
    """How a core goes through its tiles. The triangular ones leave C as it was at the others."""

    Default = 0
    TrianUpper = 1
    TrianLower = 2
    NBuffer33 = 3  # up to 3 x 3 blocks of A stay in L1
    SplitM = 4  # this and the next are the 950's
    SplitN = 5


class BatchMode(IntEnum):
    """How much of a batch L1 holds: all of it, one product, or not even that."""

    NONE = 0
    BATCH_LESS_THAN_L1 = 1
    BATCH_LARGE_THAN_L1 = 2
    SINGLE_LARGE_THAN_L1 = 3


class BatchOutMode(IntEnum):
    """Reserved on the chip too."""

    SINGLE_BATCH = 0
    MULTI_BATCH = 1
    DYNAMIC = 2


PRELOAD_M, PRELOAD_N = 1, 2
_Class = TypeVar("_Class", bound=type)

_TEMPLATES = (
    *("doNorm", "doMultiDataLoad", "doSpecialMDL"),
    *("doIBShareNorm", "doBasicBlock", "doSpecialBasicBlock"),
)
_SHARED_CO1_BYTES = 64 * 2**10  # the default of sharedCO1BufferSize
_EVERY_MODE = 15  # the bits of iterateMode that mean something
_ONLY_ON_950 = ("enableRelu", "isCO1Shared", "sharedCO1BufferSize", "enableL1BankConflictOptimise")
_NOT_ON_A2 = ("enableL1CacheUB", "isPerTensor", "hasAntiQuantOffset", "intraBlockPartSum")


def read_only(kind: _Class) -> _Class:
    """Make a frozen dataclass say what to write where C++ would assign to a field."""

    def refuse(_: Any, name: str, value: Any) -> NoReturn:
        raise MissingName(
            "unsupported",
            f"In Python a {kind.__name__} is a constant. Write dataclasses.replace(old, "
            f"{name}={shorten(value)}) for a changed copy.",
        )

    kind.__setattr__ = refuse  # type: ignore[assignment]
    return kind


@read_only
@with_declared_calls
@dataclass(frozen=True, kw_only=True)
class MatmulConfig:
    """A template and its switches. Start from a preset, or from `GetMMConfig`.

    The template, of which exactly one is set: doNorm, doMultiDataLoad (MDL), doSpecialMDL,
    doIBShareNorm, doBasicBlock or doSpecialBasicBlock.

    Shapes known at compile time, in elements; 0 leaves one to the tiling: basicM, N, K and
    singleCoreM, N, K. SpecialBasicBlock also has stepM, stepN, baseMN and singleCoreMN.

    Switches that change the results, or the calls that fetch them:
        iterateOrder           pins the order of the tiles
        scheduleType           OUTER_PRODUCT takes two tiles at a time
        isPartialOutput        each Iterate gives one block of K, unsummed
        isEnableChannelSplit   a float32 NZ result gets an input's C0 of 8
        enableKdimReorderLoad  each core starts K at another chunk

    Switches that change a chip's speed, and what is legal:
        intrinsicsCheck        allows ND inputs whose rows exceed 65535 elements
        enUnitFlag             overlaps the cube and the output stage, one GetTensorC per Iterate
        doMTE2Preload          loads the next blocks early: 1 of A, along M; 2 of B, along N
        enableDoubleCache      L1 holds two of IBShare's shared operand
        isA2B2Shared           all objects share one ping and pong in L0A and L0B
        enableMixDualMaster    the cube core runs the kernel too, and needs no messages
        enableStaticPadZeros   pads ND tails to the constant shapes in L1
        enableReuse            SetSelfDefineData takes a value, not a GM address

    Features that can be compiled out: enableInit to enableSetDefineData, and iterateMode.

    Batches:
        isNBatch               allows IterateNBatch
        batchMode              how much of a batch L1 holds
        isBiasBatch            False: one bias row serves every product
        bmmOutMode             reserved on the chip too

    The fields from enableUBReuse on are for other chips. A2 reads neither that one, which C++
    defaults both ways, nor enVecND2NZ; the others must keep their defaults.
    """

    doNorm: bool = True
    doMultiDataLoad: bool = False
    doSpecialMDL: bool = False
    doIBShareNorm: bool = False
    doBasicBlock: bool = False
    doSpecialBasicBlock: bool = False

    basicM: int = 0
    basicN: int = 0
    basicK: int = 0
    singleCoreM: int = 0
    singleCoreN: int = 0
    singleCoreK: int = 0
    stepM: int = 0
    stepN: int = 0
    baseMN: int = 0
    singleCoreMN: int = 0

    iterateOrder: IterateOrder = IterateOrder.UNDEF
    scheduleType: ScheduleType = ScheduleType.INNER_PRODUCT
    isPartialOutput: bool = False
    isEnableChannelSplit: bool = False
    enableKdimReorderLoad: bool = False

    intrinsicsCheck: bool = False
    enUnitFlag: bool = True
    doMTE2Preload: int = 0
    enableDoubleCache: bool = False
    isA2B2Shared: bool = False
    enableMixDualMaster: bool = False
    enableStaticPadZeros: bool = False
    enableReuse: bool = True

    enableInit: bool = True
    enableEnd: bool = True
    enableGetTensorC: bool = True
    enableSetOrgShape: bool = True
    enableSetBias: bool = True
    enableSetTail: bool = True
    enableQuantVector: bool = True
    enableSetDefineData: bool = True
    iterateMode: IterateMode = IterateMode.ITERATE_MODE_DEFAULT

    isNBatch: bool = False
    batchMode: BatchMode = BatchMode.BATCH_LESS_THAN_L1
    isBiasBatch: bool = True
    bmmOutMode: BatchOutMode = BatchOutMode.SINGLE_BATCH

    enableUBReuse: bool = True
    enVecND2NZ: bool = False
    enableL1CacheUB: bool = False
    isPerTensor: bool = False
    hasAntiQuantOffset: bool = False
    intraBlockPartSum: bool = False
    isCO1Shared: bool = False
    sharedCO1BufferSize: int = _SHARED_CO1_BYTES
    enableL1BankConflictOptimise: bool = False
    enableRelu: bool = False

    def __post_init__(self) -> None:
        self._normalise()
        self._refuse_other_chips()
        if len(chosen := [name for name in _TEMPLATES if getattr(self, name)]) != 1:
            raise KernelError(
                "bad-config",
                f"The config sets {' and '.join(chosen) or 'no template'}; set exactly one of "
                f"{', '.join(_TEMPLATES)}. doNorm is on unless you clear it.",
            )
        if self.enableKdimReorderLoad and not self.doMultiDataLoad:
            raise KernelError("bad-config", "enableKdimReorderLoad needs MDL; use CONFIG_MDL.")
        # Every simulated core looks its config up in caches, so the fields are hashed only once.
        vars(self)["_hash"] = hash(tuple(vars(self).values()))

    def __hash__(self) -> int:
        cached: int = vars(self)["_hash"]
        return cached

    def __repr__(self) -> str:
        changed = (f for f in fields(self) if getattr(self, f.name) != f.default)
        return f"MatmulConfig({', '.join(f'{f.name}={getattr(self, f.name)!r}' for f in changed)})"

    @property
    def is_mdl(self) -> bool:
        """Whether L1 is filled by chunks, as in MDL and SpecialMDL, not block by block."""
        return self.doMultiDataLoad or self.doSpecialMDL

    def _normalise(self) -> None:
        """Give each field its declared type, however it was spelled."""
        values = vars(self)
        for name in _FLAGS:
            if type(values[name]) is not bool:
                values[name] = as_flag(values[name], name)
        for name in _COUNTS:
            if values[name] != 0:
                most = PRELOAD_N if name == "doMTE2Preload" else INT32_MAX
                values[name] = as_bounded(values[name], name, 0, most)
        values["iterateOrder"] = as_enum(IterateOrder, self.iterateOrder, "iterateOrder")
        values["scheduleType"] = as_enum(ScheduleType, self.scheduleType, "scheduleType")
        values["batchMode"] = as_enum(BatchMode, self.batchMode, "batchMode")
        modes = as_bounded(self.iterateMode, "iterateMode", 0, 0xFF) & _EVERY_MODE
        values["iterateMode"] = IterateMode(0xFF if modes == _EVERY_MODE else modes)

    def _refuse_other_chips(self) -> None:
        for name in _ONLY_ON_950:
            if getattr(self, name) not in (0, _SHARED_CO1_BYTES):
                raise only_on_950(name, "Leave it at its default.")
        for name in _NOT_ON_A2:
            if getattr(self, name):
                raise unsupported(f"{name}, which Atlas A2 and A3 lack,", "Leave it off.")


_FLAGS = [field.name for field in fields(MatmulConfig) if field.type is bool]
_COUNTS = [field.name for field in fields(MatmulConfig) if field.type in (int, BatchOutMode)]
