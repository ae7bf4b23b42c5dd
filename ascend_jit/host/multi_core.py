"""`MultiCoreMatmulTiling`: the tiler that also shares a matmul out among cores."""

from ascend_jit.base.integers import as_flag, ceil_div
from ascend_jit.host.platform import PlatformAscendC, PlatformInfo
from ascend_jit.host.single_core import MatmulApiTiling, as_int32
from ascend_jit.host.tiler.request import UNSET, Request


class MultiCoreMatmulTiling(MatmulApiTiling):
    """The tiler for several cores. It has every setter of `MatmulApiTiling` too."""

    def __init__(self, platform: PlatformAscendC | PlatformInfo | None = None) -> None:
        super().__init__(platform)
        self._cores = 1
        self._split_k = False
        self._align_n = 1
        self._pinned_share = (UNSET, UNSET, UNSET)

    def SetDim(self, dim: int) -> int:
        """The cores on offer: cube cores for a cube-only kernel, vector cores for a MIX one."""
        self._cores = as_int32(dim, "dim")
        return 0

    def EnableMultiCoreSplitK(self, flag: bool) -> None:
        """Let cores share K. The kernel must then zero C and add to it atomically."""
        self._split_k = as_flag(flag, "flag")

    SetSplitK = EnableMultiCoreSplitK

    def SetSingleShape(
        self, singleM: int = UNSET, singleN: int = UNSET, singleK: int = UNSET
    ) -> int:
        """Pin one core's share; an axis left at -1 stays whole.

        As with the vendor's tiler, usedCoreNum is then `SetDim`'s value, even if the shares add
        up to another count.
        """
        self._pinned_share = (
            as_int32(singleM, "singleM"),
            as_int32(singleN, "singleN"),
            as_int32(singleK, "singleK"),
        )
        return 0

    def SetSingleRange(
        self,
        maxM: int = UNSET,
        maxN: int = UNSET,
        maxK: int = UNSET,
        minM: int = UNSET,
        minN: int = UNSET,
        minK: int = UNSET,
    ) -> int:
        """Without effect, as in the vendor's tiler. `SetSingleShape` pins the share."""
        return 0

    def SetAlignSplit(self, alignM: int, alignN: int, alignK: int) -> int:
        """As in the vendor's tiler, only alignN counts, and only for a B in TSCM."""
        self._align_n = max(as_int32(alignN, "alignN"), 1)
        return 0

    def GetSingleShape(self) -> tuple[int, int, int]:
        """singleCoreM, singleCoreN and singleCoreK of the last `GetTiling`."""
        result = self._result_for("GetSingleShape")
        return result["singleCoreM"], result["singleCoreN"], result["singleCoreK"]

    def GetCoreNum(self) -> tuple[int, int, int]:
        """usedCoreNum of the last `GetTiling`, and its numbers of shares along M and N."""
        result = self._result_for("GetCoreNum")
        m, n, _ = self._tiled_shape
        along_m, along_n = ceil_div(m, result["singleCoreM"]), ceil_div(n, result["singleCoreN"])
        return result["usedCoreNum"], along_m, along_n

    def _request(self, m: int, n: int, k: int) -> Request:
        pins = self._pinned_share
        return (
            super()
            ._request(m, n, k)
            ._replace(
                cores=self._cores,
                split_k=self._split_k,
                share=None if pins == (UNSET, UNSET, UNSET) else pins,
                align_n=self._align_n if self._b.in_tscm else 1,
            )
        )
