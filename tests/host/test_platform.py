import csv
import subprocess
import sys

import pytest

from ascend_jit import AscendWarning, InputError
from ascend_jit.host import CoreMemType, PlatformAscendC, PlatformAscendCManager

SIZE_COLUMNS = {
    "L0_A": "l0a_bytes",
    "L0_B": "l0b_bytes",
    "L0_C": "l0c_bytes",
    "L1": "l1_usable_bytes",
    "L2": "l2_bytes",
    "UB": "ub_usable_bytes",
    "HBM": "memory_bytes",
    "FB": "fixpipe_fb0_bytes",
    "BT": "bias_table_bytes",
}


def test_every_a2_and_a3_chip_reports_its_published_figures(shared):
    with (shared / "data" / "chips.csv").open() as stream:
        rows = [row for row in csv.DictReader(stream) if row["soc_version"] == "ASCEND910B"]
    assert len(rows) == 12
    for row in rows:
        platform = PlatformAscendC(row["soc"])
        reported = {
            "cube_cores": platform.GetCoreNumAic(),
            "vector_cores": platform.GetCoreNumAiv(),
            "npu_arch": platform.GetCurNpuArch(),
            "sys_workspace_bytes": platform.GetLibApiWorkSpaceSize(),
            "l2_read_rate": platform.GetCoreMemBw(CoreMemType.L2),
            "ddr_read_rate": platform.GetCoreMemBw(CoreMemType.HBM),
        }
        for memory, column in SIZE_COLUMNS.items():
            if row[column]:
                reported[column] = platform.GetCoreMemSize(CoreMemType[memory])
        assert reported == {column: int(row[column]) for column in reported}
        assert platform.GetCoreNum() == platform.GetCoreNumAiv()
        assert platform.GetSocVersion().name == row["soc_version"]


@pytest.mark.parametrize(
    ("arguments", "blocks"),
    [((43, 24, 48), 22), ((49, 24, 48), 0), ((5, 0, 48), 5), ((5, 48, 24), 5), ((30, 8, 8), 30)],
)
def test_blocks_for_a_mix_kernel(arguments, blocks):
    assert PlatformAscendC().CalcTschBlockDim(*arguments) == blocks


def test_the_last_reservation_shrinks_ub():
    platform = PlatformAscendC()
    platform.ReserveLocalMemory(32768)
    platform.ReserveLocalMemory("RESERVED_SIZE_8K")
    assert platform.GetCoreMemSize(CoreMemType.UB) == 196352 - 8192
    with pytest.raises(InputError, match="8192, 16384 or 32768"):
        platform.ReserveLocalMemory(1)


def test_figures_that_do_not_exist_are_refused():
    with pytest.raises(InputError, match="L2 or HBM"):
        PlatformAscendC().GetCoreMemBw(CoreMemType.L1)
    with pytest.raises(InputError, match="not published"):
        PlatformAscendC("Ascend910B2C").GetCoreMemSize(CoreMemType.HBM)


def test_the_manager_keeps_its_first_chip(monkeypatch):
    monkeypatch.setattr(PlatformAscendCManager, "_instance", None)
    first = PlatformAscendCManager.GetInstance("Ascend910B3")
    assert PlatformAscendCManager.GetInstance() is first
    with pytest.warns(AscendWarning, match="keeps its first chip"):
        assert PlatformAscendCManager.GetInstance("Ascend910B1").GetCoreNumAic() == 20


def test_host_code_does_not_load_numba():
    code = "import sys, ascend_jit.cli.tiling; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
