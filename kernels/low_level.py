"""C = A x B on the cube's own calls, with a double buffer in L1 and one in L0A and L0B."""

import numpy as np
from numpy.typing import NDArray

from ascend_jit import ascendc as ac
from ascend_jit.ascendc import HardEvent, TPosition

BASE_M, BASE_N, BASE_K = 128, 256, 64  # what one Mmad multiplies
LOAD_K = 4 * BASE_K  # how much of K one half of L1 holds
SIDE, FRACTAL = 16, 16 * 16


def halves(position: TPosition, size: int, address: int = 0) -> list[ac.LocalTensor]:
    return [ac.LocalTensor(ac.half, position, address + 2 * size * i, size) for i in (0, 1)]


def hand_over(event: HardEvent, half: int) -> None:
    """One pipe hands a buffer to another. Each half of a double buffer has its own event ID."""
    ac.SetFlag(half, event=event)
    ac.WaitFlag(half, event=event)


def fetch(
    l1: ac.LocalTensor, gm: ac.GlobalTensor, shape: tuple[int, int], pitch: int, height: int
) -> None:
    """Rows of a matrix in GM, to NZ in L1: columns of fractals that are `height` rows tall."""
    ac.DataCopy(l1, gm, ac.Nd2NzParams(1, *shape, 0, pitch, height, 1, 0))


def load(
    l0: ac.LocalTensor, l1: ac.LocalTensor, shape: tuple[int, int], height: int, is_b: bool
) -> None:
    """L0A takes rows of fractals (ZZ). So does L0B, with each fractal transposed (ZN)."""
    across = ac.DivCeil(shape[1], SIDE)
    row = ac.LoadData2DParams(repeatTimes=across, srcStride=height // SIDE, ifTranspose=is_b)
    for down in range(ac.DivCeil(shape[0], SIDE)):
        ac.LoadData(l0[down * across * FRACTAL], l1[down * FRACTAL], row)


@ac.kernel(kernel_type=ac.KernelMetaType.KERNEL_TYPE_AIC_ONLY)
def low_level(a: ac.GM_ADDR, b: ac.GM_ADDR, c: ac.GM_ADDR, m: int, n: int, k: int) -> None:
    ac.InitSocState()
    gm_a, gm_b, gm_c = (
        ac.GlobalTensor(ac.half),
        ac.GlobalTensor(ac.half),
        ac.GlobalTensor(ac.float32),
    )
    gm_a.SetGlobalBuffer(a)
    gm_b.SetGlobalBuffer(b)
    gm_c.SetGlobalBuffer(c)
    a1 = halves(TPosition.A1, BASE_M * LOAD_K)
    b1 = halves(TPosition.B1, LOAD_K * BASE_N, address=4 * BASE_M * LOAD_K)
    a2, b2 = halves(TPosition.A2, BASE_M * BASE_K), halves(TPosition.B2, BASE_K * BASE_N)
    sums = ac.LocalTensor(ac.float32, TPosition.CO1, 0, BASE_M * BASE_N)

    free = [(event, half) for event in (HardEvent.MTE1_MTE2, HardEvent.M_MTE1) for half in (0, 1)]
    free.append((HardEvent.FIX_M, 0))
    for event, half in free:  # as every buffer starts
        ac.SetFlag(half, event=event)

    tiles_down, in_l1, in_l0 = ac.DivCeil(m, BASE_M), 0, 0
    for tile in range(ac.GetBlockIdx(), tiles_down * ac.DivCeil(n, BASE_N), ac.GetBlockNum()):
        top, left = tile % tiles_down * BASE_M, tile // tiles_down * BASE_N
        height, width = min(BASE_M, m - top), min(BASE_N, n - left)
        ac.WaitFlag(0, event=HardEvent.FIX_M)
        for first in range(0, k, LOAD_K):
            length = min(LOAD_K, k - first)
            ac.WaitFlag(in_l1, event=HardEvent.MTE1_MTE2)
            fetch(a1[in_l1], gm_a[top * k + first], (height, length), k, BASE_M)
            fetch(b1[in_l1], gm_b[first * n + left], (length, width), n, LOAD_K)
            hand_over(HardEvent.MTE2_MTE1, in_l1)
            for step in range(0, length, BASE_K):
                depth = min(BASE_K, length - step)
                ac.WaitFlag(in_l0, event=HardEvent.M_MTE1)
                load(a2[in_l0], a1[in_l1][step * BASE_M], (height, depth), BASE_M, is_b=False)
                load(b2[in_l0], b1[in_l1][step * SIDE], (depth, width), LOAD_K, is_b=True)
                hand_over(HardEvent.MTE1_M, in_l0)
                # An m of 1 would read A as a plain vector.
                shape = ac.MmadParams(
                    max(height, 2), width, depth, cmatrixInitVal=first + step == 0
                )
                ac.Mmad(sums, a2[in_l0], b2[in_l0], shape)
                ac.PipeBarrier(ac.PIPE_M)  # small products do not wait for each other
                ac.SetFlag(in_l0, event=HardEvent.M_MTE1)
                in_l0 ^= 1
            ac.SetFlag(in_l1, event=HardEvent.MTE1_MTE2)
            in_l1 ^= 1
        hand_over(HardEvent.M_FIX, 0)
        to_rows = ac.FixpipeParamsV220(width, height, ac.AlignUp(height, SIDE), n)
        ac.Fixpipe(gm_c[top * n + left], sums, to_rows)
        ac.SetFlag(0, event=HardEvent.FIX_M)

    for event, half in free:
        ac.WaitFlag(half, event=event)


def launch(a: NDArray[np.float16], b: NDArray[np.float16]) -> NDArray[np.float32]:
    c = np.empty((len(a), b.shape[1]), np.float32)
    low_level[24](a, b, c, *c.shape, len(b))
    return c


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-4, 5, shape).astype(np.float16) for shape in ((1000, 500), (500, 700)))
    np.testing.assert_array_equal(launch(a, b), a.astype(np.float32) @ b.astype(np.float32))
    print("C matches NumPy's.")
