"""`BatchMatmulTiling`: the tiler for the products of a batch."""

from ascend_jit.host.single_core import MatmulApiTiling


class BatchMatmulTiling(MatmulApiTiling):
    """Tiles one pair of matrices for one core. The kernel shares the batch out itself."""

    def GetCoreNum(self) -> tuple[int, int, int, int, int]:
        """dim, mDim, nDim, batchCoreM and batchCoreN of the last `GetTiling`."""
        result = self._result_for("GetCoreNum")
        return result["usedCoreNum"], 1, 1, result["batchM"], result["batchN"]
