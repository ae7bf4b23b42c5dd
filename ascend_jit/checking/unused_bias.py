"""A bias that the host tiled for and passed, and that the kernel forgot."""

from ascend_jit.base.source_lines import line_at
from ascend_jit.machine.jitted.records import READS, WRITES
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.memory import Buffer, GmAddress


class UnusedBias:
    """A tiling may serve kernels with and without a bias, so the array must be there as well."""

    def __init__(self, launch: Launch) -> None:
        self.is_mentioned = False  # by any SetBias or DisableBias
        self._launch = launch
        self._tiled: dict[int, tuple[str, int]] = {}  # who took the tiling, by the bias's bytes
        launch.final_checks.append(self._check)

    def note_tiling(self, core_name: str, bias_bytes: int) -> None:
        self._tiled[bias_bytes] = core_name, self._launch.locate()

    def _check(self) -> None:
        launch = self._launch
        if self.is_mentioned or not launch.log.written:
            return
        for buffer in (each.buffer for each in launch.arguments if isinstance(each, GmAddress)):
            if (place := self._tiled.get(buffer.end - buffer.start)) and self._is_idle(buffer):
                launch.warn_once(
                    "unread-input",
                    "This Matmul's tiling has isBias = 1, yet nothing calls SetBias, and nothing "
                    f"reads `{buffer.name}`, which has a bias's size. Pass it to SetBias, or drop "
                    "the host tiler's EnableBias.",
                    place[0],
                    line_at(place[1]),
                )

    def _is_idle(self, buffer: Buffer) -> bool:
        """A bias of zeros changes nothing."""
        if buffer.is_workspace or self._launch.log.accesses(buffer.region, READS | WRITES):
            return False
        return bool(buffer.bytes_of(buffer.region).any())
