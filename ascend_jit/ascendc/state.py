"""The `Matmul` object's types and tiling, and its hold on the cube."""

from typing import Any

from ascend_jit.ascendc import agreement
from ascend_jit.ascendc.addressing import Matrix
from ascend_jit.ascendc.callbacks import MatmulCallBackFunc
from ascend_jit.ascendc.presets import CFG_NORM
from ascend_jit.ascendc.settings import Operands, Shape, Tiling, adopt_tiling
from ascend_jit.ascendc.system import require_sys_workspace
from ascend_jit.ascendc.walk import Walk
from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.integers import ceil_div
from ascend_jit.base.missing import missing_name, partly_emulated
from ascend_jit.host import TCubeTiling
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.regions import Region
from ascend_jit.matmul_api.batch_rules import check_batch_config
from ascend_jit.matmul_api.config import IterateMode, MatmulConfig, MatmulPolicy
from ascend_jit.matmul_api.constant_tiling import MatmulApiStaticTiling
from ascend_jit.matmul_api.operand_types import MatmulType, check_types
from ascend_jit.matmul_api.template_rules import check_template

KEEP = -1
_NO_CALLBACKS = MatmulCallBackFunc()


class MatmulState:
    """On a cube core the setters act at once. On a vector core they fill a message for the cube."""

    @partly_emulated
    def __init__(
        self,
        a: MatmulType,
        b: MatmulType,
        c: MatmulType,
        bias: MatmulType | None = None,
        config: MatmulConfig | MatmulApiStaticTiling = CFG_NORM,
        callbacks: MatmulCallBackFunc | None = None,
        policy: MatmulPolicy = MatmulPolicy.Default,
    ) -> None:
        bias, callbacks = c if bias is None else bias, callbacks or _NO_CALLBACKS
        self._constant_tiling = None
        if isinstance(config, MatmulApiStaticTiling):
            self._constant_tiling, config = config, config.cfg
        if not (
            MatmulType is type(a) is type(b) is type(c) is type(bias)
            and isinstance(config, MatmulConfig)
            and isinstance(callbacks, MatmulCallBackFunc)
        ):
            given = ", ".join(type(value).__name__ for value in (a, b, c, bias, config, callbacks))
            raise InputError(
                "bad-argument",
                f"Matmul got {given}. It takes a MatmulType each for A, B, C and the bias, then a "
                "MatmulConfig and a MatmulCallBackFunc.",
            )
        check_types(a, b, c)
        check_batch_config(a, b, c, config)
        if callbacks is not _NO_CALLBACKS:
            callbacks._check(a, b, c)
        self._a_type, self._b_type, self._c_type, self._bias_type = a, b, c, bias
        self._config, self._callbacks = config, callbacks
        self._policy = as_enum(MatmulPolicy, policy, "policy")
        self._result_c0 = c.dtype.c0 if config.isEnableChannelSplit else c.dtype.result_c0
        self._core: Core | None = None
        self._tiling: Tiling | None = None
        self._holder: Walk | None = None  # the walk whose latest tile waits in L0C
        self._taken: tuple[Walk, int] | None = None  # or was taken, and the ledger's serial then

    def Init(self, tiling: TCubeTiling | None, pipe: Any = None) -> None:
        """Take a tiling, and forget all earlier settings."""
        core = current_core()
        if self._core is not core:
            if pipe is None or not core.is_cube:
                raise _unregistered("Init")
            require_sys_workspace(core.sys_workspace)  # a cube core may go without registering
            self._attach(core, 0)
        if self._is_compiled_in("Init", "enableInit"):
            self._adopt(tiling)

    def End(self) -> None:
        """Free L1 and L0 for another object. Tensors and shapes stay set."""
        self._ready("End")
        core, self._holder, self._taken = current_core(), None, None
        self._in_l1.clear()
        if core.cube_user is self:
            core.cube_user = None
            if core.block.cube_client is core:
                core.block.cube_client = None
        if not self._config.enUnitFlag:  # with it, a tile left behind blocks the next one for ever
            core.tile_inputs = []

    def __getattr__(self, name: str) -> Any:
        raise missing_name("Matmul", name)

    # Registration

    def _attach(self, core: Core, slot: int) -> None:
        mode, types = core.launch.mode, (self._a_type, self._b_type, self._c_type)
        check_template(*types, self._config, self._policy, mode.cube_only, mode.vectors)
        self._core, self._slot, self._tiling = core, slot, None
        self._launch = core.launch
        self._is_direct = core.is_cube or self._config.enableMixDualMaster

    def _adopt(self, tiling: Any) -> None:
        core, types = current_core(), (self._a_type, self._b_type, self._c_type, self._bias_type)
        self._declared = getattr(tiling, "declared", None)
        if self._constant_tiling is not None:
            tiling = self._constant_tiling.resolved(tiling)
        self._tiling = adopt_tiling(tiling, types, self._config, self._policy)
        if self._tiling.doubt:
            self._launch.warn_once("unconfirmed-on-a2", self._tiling.doubt)
        if self._declared is not None:
            agreement.check_types(self._launch, self._declared, types)
        if core.index >= tiling.usedCoreNum > 0:
            per_block = self._launch.core_count // self._launch.block_dim
            core.hint = (
                f"The tiling's usedCoreNum is {tiling.usedCoreNum}, and {self._launch.core_count} "
                "cores run: return early where GetBlockIdx() has no work, or launch "
                f"{ceil_div(tiling.usedCoreNum, per_block)} blocks."
            )
        self._org, self._shape = self._tiling.org, self._tiling.share
        self._reset()

    def _reset(self) -> None:
        self._operands = Operands()
        self._message = self._operands if self._is_direct else Operands()
        self._walk: Walk | None = None
        self._holder = self._taken = None
        self._held_steps = range(0)
        self._discarded_by = ""  # the latest call that threw a message away
        self._c: Matrix | None = None  # the latest destination
        self._in_l1: dict[str, tuple[Region, int]] = {}  # an operand, and when it was fetched

    def _ready(self, call: str) -> Tiling:
        if self._tiling is None or self._core is not current_core():
            raise _unregistered(call)
        return self._tiling

    def _l1_bytes(self) -> int:
        return self._tiling.l1_bytes if self._tiling else 0

    def _is_compiled_in(self, call: str, switch: str) -> bool:
        if getattr(self._config, switch):
            return True
        message = f"{call} is compiled out, because the config has {switch} = False."
        if current_core().is_cube or switch in ("enableInit", "enableGetTensorC"):
            raise KernelError("bad-config", f"{message} Switch it on, or drop the call.")
        self._launch.warn_once(
            "settings-lost", f"{message} In MIX, a chip drops the call silently."
        )
        return False

    def _require_iterate_mode(self, call: str, mode: IterateMode) -> None:
        if not self._config.iterateMode._value_ & mode._value_:
            raise KernelError(
                "bad-config",
                f"{call} is compiled out: the config's iterateMode lacks {mode.name}. Add it.",
            )

    def _require_vector_core(self, call: str) -> None:
        if self._launch.cube_only:
            raise KernelError(
                "wrong-mode", f"{call} exists only in MIX. Drop it, or drop cube_only=True."
            )

    # The message, and the cube

    def _discard_message(self, call: str) -> None:
        if not self._is_direct and self._message != Operands():
            self._message, self._discarded_by = Operands(), call
            self._launch.warn_once(
                "settings-lost",
                f"In MIX, {call} discards any SetTensor, SetBias, SetTail and SetQuant before it. "
                "Call it first.",
            )

    def _apply_tail(self, tail: Shape, call: str) -> None:
        m, n, k = (old if new == KEEP else new for old, new in zip(self._shape, tail, strict=True))
        if (m, n, k) != self._shape:
            self._note_change(call)
            self._shape, self._c = (m, n, k), None

    def _note_change(self, call: str) -> None:
        """Note a change that the walk under way, if any, cannot follow."""
        for walk in filter(None, (self._walk, self._holder)):
            walk.changed_by = call

    def _take_l0c(self, call: str) -> None:
        """Make way for a new tile."""
        core = current_core()
        if core.tile_inputs and self._config.enUnitFlag:
            raise KernelError(
                "call-order",
                f"{call} follows an Iterate whose tile was never taken, which hangs a chip while "
                "enUnitFlag is on. Call GetTensorC after each Iterate.",
            )
        self._holder, self._taken, core.tile_inputs = None, None, []

    def _take_cube(self, call: str, sync: bool = True) -> None:
        """Claim L1 and L0, and from a vector core send the pending settings."""
        core = current_core()
        if core.cube_user is not self:
            if core.cube_user is not None and core.cube_user._config.enableEnd:
                raise KernelError(
                    "call-order",
                    f"{call} starts while another Matmul object holds L1 and L0. Call End on that "
                    "one first.",
                )
            core.cube_user = self
        if sync and core.background is not None:  # the cube serves a core's requests in order
            core.learn(core.background.publish())
        if not self._is_direct:
            if sync:
                _wait_for_cube(core, call)
            self._send_message(call)

    def _send_message(self, call: str) -> None:
        message, self._message = self._message, Operands()
        if message.a is None and message.b is None:
            if message != self._message:
                self._launch.warn_once(
                    "settings-lost",
                    f"In MIX, {call} ignores SetBias, SetTail and SetQuant unless a SetTensor "
                    "comes with them. Set a tensor again.",
                )
            return
        self._walk = None
        earlier = self._operands
        self._operands = Operands(
            message.a or earlier.a,
            message.b or earlier.b,
            message.bias,
            message.quant or earlier.quant,
        )
        if message.tail is not None:
            self._apply_tail(message.tail, call)


def _wait_for_cube(core: Core, call: str) -> None:
    """A synchronous Iterate loop keeps the block's cube to itself until End."""
    block = core.block
    if block.cube_client not in (None, core):
        holder = block.cube_client.name.lower()
        core.launch.scheduler.wait(
            core.name,
            lambda: block.cube_client is None,
            lambda: f"{call} waits for the cube core, which {holder} holds. Call End there first.",
        )
    block.cube_client = core


def _unregistered(call: str) -> KernelError:
    return KernelError(
        "call-order",
        f"{call} uses a Matmul that has no tiling on this core. Call REGIST_MATMUL_OBJ(pipe, "
        "GetSysWorkSpacePtr(), matmul, tiling) first.",
    )
