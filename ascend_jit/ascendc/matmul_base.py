"""A `Matmul`'s template arguments, and its life on a core from `Init` to `End`."""

from collections.abc import Sequence
from typing import Any

from ascend_jit.ascendc.callbacks import KernelCopies, MatmulCallBackFunc
from ascend_jit.ascendc.pipe import TPipe
from ascend_jit.ascendc.presets import CFG_NORM
from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.missing import missing_name
from ascend_jit.host import TCubeTiling
from ascend_jit.machine.cores import Core, CubeUser, current_core, require_kernel
from ascend_jit.matmul_api.config import (
    MatmulConfig,
    MatmulPolicy,
)
from ascend_jit.matmul_api.constant_tiling import MatmulApiStaticTiling
from ascend_jit.matmul_api.instance import Instance, compiled_out
from ascend_jit.matmul_api.operand_types import MatmulType
from ascend_jit.matmul_api.spec import TemplateArguments, template_arguments


class MatmulBase:
    _core: Core | None = None
    _instance: Instance | None = None
    _latest: tuple[Any, ...] = ((),)
    template: TemplateArguments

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
        """C++'s template arguments. Without a type of its own, the bias has C's element type."""
        arguments = a, b, c, bias, config, callbacks, policy
        latest = MatmulBase._latest
        try:
            is_new = arguments != latest[0]  # as a rule, every core passes the same
        except ValueError:  # arrays, which the check below refuses
            is_new = True
        if is_new:
            latest = arguments, *_template_and_copies(*arguments)
            if callbacks is None:  # whose closures must not outlive the launch
                MatmulBase._latest = latest
        _, self.template, self._copies = latest

    def attach(self, core: Core, slot: int, tilings: Sequence[Any]) -> CubeUser:
        """For `REGIST_MATMUL_OBJ`: bind the object to a core, with one tiling or with none yet."""
        self._core, self._user, self._instance = core, CubeUser(), None
        self._mode = core.launch.mode
        self._user.slot, constant = slot, self.template.constant_tiling
        self._user.gathers_vectors = self.template.gathers_vectors and not self._mode.cube_only
        if tilings or (constant and constant.is_full):
            tiling = tilings[0] if tilings else None
            self._instance = Instance(
                core, self._mode, self._user, self.template, self._copies, tiling
            )
        else:
            self.template.check(self._mode)
        return self._user

    def Init(self, tiling: TCubeTiling | None, pipe: TPipe | None = None) -> None:
        """Take a tiling, and forget all earlier settings.

        Given the `pipe`, a cube core needs no `REGIST_MATMUL_OBJ`.
        """
        core = current_core()
        if self._core is not core:
            self._attach_unregistered(core, pipe)
        if not self.template.config.enableInit:
            compiled_out(core, "Init", "enableInit")
        if tiling is None and not (
            self._mode.cube_only or self.template.config.enableMixDualMaster
        ):
            core.launch.forbid(
                "not-on-a2",
                "In MIX, Init sends its tiling to the cube core, so it cannot be null. Pass one, "
                "or leave a constant tiling to REGIST_MATMUL_OBJ.",
            )
        self._instance = Instance(core, self._mode, self._user, self.template, self._copies, tiling)

    def _attach_unregistered(self, core: Core, pipe: TPipe | None) -> None:
        if not core.is_cube or pipe is None:
            raise _unregistered("Init")
        self.attach(core, 0, ())

    def End(self) -> None:
        """Free L1 and L0 for another object. Tensors and shapes stay set."""
        self.ready("End").end()

    def __getattr__(self, name: str) -> Any:
        raise missing_name("Matmul", name, dir(type(self)))

    def ready(self, call: str) -> Instance:
        """The state that `call` works on."""
        mm = self._instance
        if mm is None or not mm.core.is_running:
            require_kernel()
            raise _unregistered(call)
        return mm


def _template_and_copies(
    a: Any, b: Any, c: Any, bias: Any, config: Any, callbacks: Any, policy: Any
) -> tuple[TemplateArguments, KernelCopies]:
    bias, callbacks = c if bias is None else bias, callbacks or MatmulCallBackFunc()
    if not (
        MatmulType is type(a) is type(b) is type(c) is type(bias)
        and isinstance(config, MatmulConfig | MatmulApiStaticTiling)
        and isinstance(callbacks, MatmulCallBackFunc)
    ):
        given = ", ".join(type(value).__name__ for value in (a, b, c, bias, config, callbacks))
        raise InputError(
            "bad-argument",
            f"Matmul got {given}. It takes a MatmulType each for A, B, C and the bias, then a "
            "MatmulConfig and a MatmulCallBackFunc.",
        )
    copies, policy = KernelCopies(callbacks), as_enum(MatmulPolicy, policy, "policy")
    own_bias = None if bias is c else bias
    template = template_arguments(a, b, c, own_bias, config, policy, copies.fetches)
    copies.check(a, b, c)
    return template, copies


def _unregistered(call: str) -> KernelError:
    return KernelError(
        "call-order",
        f"{call} uses a Matmul that has no tiling on this core. Call REGIST_MATMUL_OBJ(pipe, "
        "GetSysWorkSpacePtr(), matmul, tiling) first; or on a MatmulImpl, Init(tiling, pipe).",
    )
