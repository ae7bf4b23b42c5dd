"""One Matmul object on one core: its parts, and its hold on the cube."""

from collections.abc import Callable
from typing import Any, Protocol

from ascend_jit.base.diagnoses import fail
from ascend_jit.base.errors import KernelError, shorten
from ascend_jit.base.integers import ceil_div
from ascend_jit.base.layouts import Matrix
from ascend_jit.checking.unused_bias import UnusedBias
from ascend_jit.host import TCubeTiling
from ascend_jit.machine.cores import Core, CubeUser
from ascend_jit.machine.launch import Mode
from ascend_jit.machine.memory import Pointer
from ascend_jit.machine.recording import Note, Topic
from ascend_jit.matmul_api.cursor import Cursor
from ascend_jit.matmul_api.settings import Direct, Mailbox, NoCube, Settings
from ascend_jit.matmul_api.spec import TemplateArguments, spec_for
from ascend_jit.matmul_api.walk import Walk


class Callbacks(Protocol):
    """A kernel's own copies, which a front end calls with its own kind of tensor."""

    @property
    def DataCopyOut(self) -> Callable[..., Any] | None: ...

    def fetch(self, mm: "Instance", matrix: Matrix, pointer: Pointer) -> Pointer:
        """A share of A or B, as plain rows on the host."""

    def write(
        self, mm: "Instance", walk: Walk, step: int, c: Pointer, atomic: int, is_packed: bool
    ) -> None: ...


class Instance:
    """Each tiling gets a new one. `user` stands for the object on its core, whatever the tiling."""

    def __init__(
        self,
        core: Core,
        mode: Mode,
        user: CubeUser,
        template: TemplateArguments,
        callbacks: Callbacks,
        tiling: TCubeTiling | None,
    ) -> None:
        fields = declared = None
        if type(tiling) is TCubeTiling or isinstance(tiling, TCubeTiling):  # the latter is slow
            fields, declared = tiling.field_values(), getattr(tiling, "declared", None)
        elif tiling is not None or template.constant_tiling is None:
            raise KernelError(
                "bad-registration",
                f"A Matmul's tiling must be a TCubeTiling, not {shorten(tiling)}. From a struct of "
                "your own, pass the nested field, such as tiling.cubeTilingData.",
            )
        launch = core.launch
        self.core, self.launch, self.user, self.callbacks = core, launch, user, callbacks
        self.spec = spec = spec_for(template, mode, launch.chip, fields, declared)
        self.settings, self.cursor = Settings(), Cursor()
        self.settings.shape, self.settings.org = spec.share, spec.org
        self.is_direct = core.is_cube or spec.config.enableMixDualMaster
        port = Direct if self.is_direct else Mailbox
        if mode.cube_only and not core.is_cube:
            port = NoCube
        self.port = port(core, self.settings, self.cursor)
        user.l1_bytes, user.needs_end = spec.l1_bytes, spec.config.enableEnd

        for doubt in spec.doubts:
            self.doubt(doubt)
        if spec.faults:
            launch.forbid("not-on-a2", spec.faults)
        fatal, harmless = spec.mismatches
        if fatal:
            fail("tiling-mismatch", fatal)
        elif harmless:
            launch.warn_once("tiling-mismatch", harmless)
        if spec.tiling.isBias and not core.index:
            launch.parts[UnusedBias].note_tiling(core.name, spec.tiling.N * spec.bias.dtype.size)
        if core.index >= (used := spec.dealing.cores) > 0:
            count = len(launch.numbers(core.is_cube))
            core.hint = (
                f"The tiling's usedCoreNum is {used}, and {count} "
                "cores run: return early where GetBlockIdx() has no work, or launch "
                f"{ceil_div(used, count // launch.block_dim)} blocks."
            )

    def take_cube(self, call: str, sync: bool = True) -> None:
        """Claim L1 and L0, and let the pending settings take effect."""
        core = self.core
        if core.cube_user is not self.user:
            if core.cube_user is not None and core.cube_user.needs_end:
                raise KernelError(
                    "call-order",
                    f"{call} starts while another Matmul object holds L1 and L0. Call End on that "
                    "one first.",
                )
            core.cube_user = self.user
        self.port.send(call, sync)
        # The cube serves a core's requests in order, and the end of a walk is no request.
        if sync and core.background is not None and not self.cursor.is_at_end:
            core.learn(core.background.publish())
            if self.cursor.awaited:
                self.launch.forbid(
                    "missing-wait",
                    f"{call} is synchronous, and an earlier call's flag is still to be waited for. "
                    "An object has one flag, so a chip would take that for this call's and go on "
                    "too soon. Call WaitIterateAll or WaitIterateBatch first.",
                )

    def take_l0c(self, call: str, is_partial_sum: bool = False) -> None:
        """Make way for a new tile."""
        if self.core.tile_inputs and self.spec.config.enUnitFlag:
            raise KernelError(
                "call-order",
                f"{call} follows an Iterate whose tile was never taken, which hangs a chip while "
                "enUnitFlag is on. Call GetTensorC after each Iterate.",
            )
        if self.cursor.holder and not is_partial_sum and self.spec.tiling.dbL0C != 2:
            self.launch.forbid(
                "not-on-a2",
                f"{call} follows an Iterate whose tile was never taken, and a chip waits for ever "
                "for its buffer in L0C. Call GetTensorC first, or pass enPartialSum.",
            )
        self.cursor.holder, self.cursor.taken, self.core.tile_inputs = None, None, ()

    def end(self) -> None:
        core, cursor, config = self.core, self.cursor, self.spec.config
        cursor.holder = cursor.taken = cursor.fetched_a = cursor.fetched_b = None
        if core.cube_user is self.user:
            core.cube_user = None
            if core.block.cube_client is core:
                core.block.cube_client = None
                if core.recording:
                    core.recording.note(core, Note(Topic.RELEASE))
        if not config.enUnitFlag:  # with it, a tile left behind blocks the next one for ever
            core.tile_inputs = ()

    def doubt(self, message: str) -> None:
        """Warn of something on which the vendor's documents and its code disagree."""
        self.launch.warn_once("unconfirmed-on-a2", message, topic=message)

    def ignore_sync(self, call: str) -> None:
        """For `sync=False` on the cube core's own object, whose code never reads it."""
        self.doubt(
            f"The vendor documents {call}(sync=False) only for MIX. Here, as in its code, the "
            "call is synchronous. Drop the argument."
        )

    def forbid_under_dual_master(self, call: str) -> None:
        if self.spec.is_dual_master:
            self.launch.forbid("not-on-a2", f"enableMixDualMaster has no {call}. Drop the call.")

    def require_vector_core(self, call: str) -> None:
        if self.spec.cube_only:
            raise KernelError(
                "wrong-mode",
                f"{call} exists only in MIX, on a Matmul. Drop it, or make the kernel a MIX one.",
            )


def compiled_out(core: Core, call: str, switch: str) -> None:
    """Report a call whose switch is off in the config."""
    message = f"{call} is compiled out, because the config has {switch} = False."
    if core.is_cube or switch in ("enableInit", "enableGetTensorC"):
        raise KernelError("bad-config", f"{message} Switch it on, or drop the call.")
    core.launch.warn_once("settings-lost", f"{message} In MIX, a chip drops the call silently.")
