"""`BatchMatmulTiling`: the tiler for the products of a batch."""

from ascend_jit.errors import InputError
from ascend_jit.host.single_core import MatmulApiTiling


class BatchMatmulTiling(MatmulApiTiling):
    """Tiles one pair of matrices for one core. The kernel shares the batch out itself."""

    def GetCoreNum(self) -> tuple[int, int, int, int, int]:
        """dim, mDim, nDim, batchCoreM and batchCoreN of the last `GetTiling`."""
        if not self._result:
            advice = self.last_error or "Call GetTiling first."
            raise InputError("no-tiling", f"GetCoreNum has no tiling to report. {advice}")
        return self._result["usedCoreNum"], 1, 1, self._result["batchM"], self._result["batchN"]
