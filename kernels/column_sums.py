"""Each column's sum of squares. Run it with `python kernels/column_sums.py`.

Each vector core sums some rows through a double buffer, and then adds its total to the result.
Every flag and barrier is written out, even those that the compiler could add.
"""

import numpy as np
from numpy.typing import NDArray

from ascend_jit import ascendc as ac
from ascend_jit.ascendc import HardEvent, TPosition

CORES, FLOAT_BYTES = 4, 4
CLEARED = 0  # the flag between the cores


def hand_over(event: HardEvent) -> None:
    ac.SetFlag(0, event=event)
    ac.WaitFlag(0, event=event)


@ac.kernel(kernel_type=ac.KernelMetaType.KERNEL_TYPE_MIX_AIV_1_0, auto_sync=False)
def column_sums(x: ac.GM_ADDR, sums: ac.GM_ADDR, m: int, n: int) -> None:
    """n is a multiple of 8, and three rows fit in UB."""
    ac.InitSocState()
    gm_x, gm_sums = ac.GlobalTensor(ac.float32), ac.GlobalTensor(ac.float32)
    gm_x.SetGlobalBuffer(x)
    gm_sums.SetGlobalBuffer(sums)
    total, *rows = (
        ac.LocalTensor(ac.float32, TPosition.VECCALC, i * n * FLOAT_BYTES, n) for i in range(3)
    )

    ac.Duplicate(total, 0.0, n)
    if ac.GetBlockIdx() == 0:
        hand_over(HardEvent.V_MTE3)
        ac.DataCopy(gm_sums, total, n)
        hand_over(HardEvent.MTE3_V)
    ac.CrossCoreSetFlag(CLEARED, modeId=0, pipe=ac.PIPE_MTE3)

    ac.SetMaskCount()  # one mask serves every row
    ac.SetVectorMask(ac.float32, n, mode=ac.MaskMode.COUNTER)
    dense = ac.BinaryRepeatParams()
    for half in (0, 1):  # both start free
        ac.SetFlag(half, event=HardEvent.V_MTE2)
    for turn, row in enumerate(range(ac.GetBlockIdx(), m, ac.GetBlockNum())):
        half = turn % 2
        ac.WaitFlag(half, event=HardEvent.V_MTE2)
        ac.DataCopy(rows[half], gm_x[row * n], n)
        hand_over(HardEvent.MTE2_V)
        ac.PipeBarrier(ac.PIPE_V)  # the last call wrote `total` too
        ac.MulAddDst(total, rows[half], rows[half], ac.MASK_PLACEHOLDER, 1, dense, isSetMask=False)
        ac.SetFlag(half, event=HardEvent.V_MTE2)
    for half in (0, 1):
        ac.WaitFlag(half, event=HardEvent.V_MTE2)
    ac.SetMaskNorm()  # the mask and the atomic mode would outlive the kernel
    ac.ResetMask()

    ac.CrossCoreWaitFlag(CLEARED)
    hand_over(HardEvent.V_MTE3)
    ac.SetAtomicAdd(ac.float32)
    ac.DataCopy(gm_sums, total, n)
    ac.SetAtomicNone()


def launch(x: NDArray[np.float32]) -> NDArray[np.float32]:
    sums = np.empty(x.shape[1], np.float32)
    column_sums[CORES](x, sums, *x.shape)
    return sums


if __name__ == "__main__":
    x = np.random.default_rng(0).integers(-4, 5, (22, 200)).astype(np.float32)
    np.testing.assert_array_equal(launch(x), (x * x).sum(0))
    print("Every column's sum matches NumPy.")
