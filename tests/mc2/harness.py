"""A throw-away MC2 operator with one input and one output, and the oracle's reduction."""

import numpy as np

from ascend_jit import ascendc as ac
from ascend_jit import host, mc2
from tests.diagnoses import twins as checks
from tests.support import tensor

FP32, SUM = mc2.HCCL_DATA_TYPE_FP32, mc2.HCCL_REDUCE_SUM
KINDS = ("ALLGATHER", "REDUCE_SCATTER", "ALLREDUCE", "ALLTOALL", "ALLTOALLV")
VECTORS = ac.KernelMetaType.KERNEL_TYPE_MIX_AIV_1_0
A3 = "Ascend910_9391"
GATHERED = [[1, 2, 3, 4]] * 2


class Tiling(host.TilingData):
    init: mc2.Mc2InitTiling
    ALLGATHER: mc2.Mc2CcTiling
    REDUCE_SCATTER: mc2.Mc2CcTiling
    ALLREDUCE: mc2.Mc2CcTiling
    ALLTOALL: mc2.Mc2CcTiling
    ALLTOALLV: mc2.Mc2CcTiling


def fill(context, setup=lambda config: None, struct=Tiling, group=None):
    tiling = context.GetTilingData(struct)
    config = mc2.Mc2CcTilingConfig(group or context.GetAttrs().GetStr(0), 6, "")
    setup(config)
    assert config.GetTiling(tiling.init) == 0
    for kind in KINDS:
        config.SetOpType(kind)
        assert config.GetTiling(getattr(tiling, kind)) == 0


def started(tiling, kinds=KINDS, group=0, **options):
    hccl = mc2.Hccl(**options)
    hccl.InitV2(mc2.GetHcclContext(group), tiling)
    for kind in kinds:
        assert hccl.SetCcTilingV2(mc2.offsetof(tiling, kind)) == 0
    return hccl


def launch(body, sends, size, cores=1, tile=fill, kernel_type=VECTORS, groups=None, **keywords):
    """Run `body(send, recv, tiling)`. Returns each rank's `recv`, which starts as all 99."""
    sends = [np.asarray(send, getattr(send, "dtype", np.float32)) for send in sends]
    groups = groups or {"group": "tp"}

    def tiling_function(context):
        tile(context)
        context.SetBlockDim(cores)
        context.GetWorkspaceSizes(1)[0] = 17 * 2**20
        return mc2.GRAPH_SUCCESS

    @ac.kernel(kernel_type=kernel_type)
    def probe(send, recv, workspace, tiling):
        body(send, recv, tiling)

    class Probe(mc2.OpDef):
        def __init__(self):
            self.Input("send").DataType(sends[0].dtype)
            self.Output("recv").DataType(sends[0].dtype)
            for name in groups:
                self.Attr(name).String()
            self.AICore().SetTiling(tiling_function)
            self.AICore().AddConfig("ascend910b")
            self.AICore().AddConfig("ascend910_93")
            self.MC2().HcclGroup(list(groups))

    recvs = [np.full(size, 99, send.dtype) for send in sends]
    mc2.OP_ADD(Probe)(sends, recvs, **groups, **keywords)
    return recvs


def run(body, sends=([1, 2], [3, 4]), size=4, **options):
    """Run `body(hccl, send, recv)` between Init and a barrier with Finalize."""

    def whole(send, recv, tiling):
        hccl = started(tiling)
        body(hccl, send, recv)
        ac.SyncAll()
        hccl.Finalize()

    return launch(whole, sends, size, **options)


def floats(address):
    return tensor(address, ac.float32)


def scratch():
    return ac.GetUserWorkspace(ac.GetSysWorkSpacePtr())


def lists(arrays):
    return [array.tolist() for array in arrays]


def in_sheet_order(p, merge=np.add):
    """The deterministic order, written out. Every partial result has the parts' own type."""
    with np.errstate(all="ignore"):
        if len(p) == 8:
            evens = merge(merge(p[0], p[4]), merge(p[2], p[6]))
            return merge(evens, merge(merge(p[1], p[5]), merge(p[3], p[7])))
        if len(p) == 4:
            return merge(merge(p[0], p[2]), merge(p[1], p[3]))
        if len(p) == 3:
            return merge(merge(p[0], p[2]), p[1])
        return merge(*p) if len(p) == 2 else p[0]


def twins(code, *fragments, **options):
    return checks.twins(code, "ank ", *fragments, **options)


def gathers(body, **options):
    assert lists(run(body, **options)) == GATHERED


def gathers_unaided(body, **options):
    """`body` makes its own Hccl."""
    assert lists(launch(body, [[1, 2], [3, 4]], 4, **options)) == GATHERED


def finish(hccl, send, recv):
    hccl.AllGather(send, recv, 2, FP32, commit=True)
    hccl.Finalize()
