"""The headers say what Python declares, and all of it compiles."""

import dataclasses
import inspect
import re
from enum import Enum

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from ascend_jit import cxx, host, mc2
from ascend_jit.cxx.building.toolchain import INCLUDE, PACKAGE
from ascend_jit.cxx.generate.headers import generated_files
from ascend_jit.cxx.running.names import meaning_of
from tests.cxx.building import run, succeeded

GENERATED = INCLUDE / "ascend_jit/generated"
ALL_TEXT = "".join(path.read_text() for path in INCLUDE.rglob("*.*"))


def test_the_generated_headers_match_the_declarations():
    on_disk = {path.name: path.read_text() for path in GENERATED.iterdir()}
    assert on_disk == generated_files(), "Run `make headers`."


def test_every_name_in_a_message_means_something():
    text = ALL_TEXT + "".join(path.read_text() for path in PACKAGE.glob("runtime/*"))
    pattern = r'\b(?:call(?:<[^(]*>)?|resultOf|run|putCall|make)\((?:\w+, )?\s*"([^"#]+)"'
    names = set(re.findall(pattern, text))
    assert len(names) > 200
    owners = (
        ac.Matmul,
        ac.TQue,
        ac.TBuf,
        ac.TPipe,
        ac.TBufPool,
        ac.GroupBarrier,
        ac.LocalTensor,
        ac.GlobalTensor,
    )
    owners += host.MultiCoreMatmulTiling, host.BatchMatmulTiling, host.PlatformAscendC
    owners += mc2.Hccl, mc2.Mc2CcTilingConfig
    for name in names:
        if name.startswith("."):
            assert any(hasattr(owner, name.split()[0][1:]) for owner in owners), name
        else:
            assert meaning_of(name) is not None


def test_every_python_name_is_in_a_header():
    words = set(re.findall(r"\w+", ALL_TEXT))
    classes = [value for value in map(vars(ac).get, ac.__all__) if inspect.isclass(value)]
    classes.remove(ac.MatmulCallBackFunc)  # its fields are template arguments
    classes += host.MultiCoreMatmulTiling, host.BatchMatmulTiling, host.PlatformAscendC
    names = {
        *ac.__all__,
        *(name for kind in classes if not issubclass(kind, Enum) for name in dir(kind)),
    }
    assert {name for name in names - words if name[0].isupper()} == set()


def test_a_preset_has_the_same_fields_in_both_languages(each_compiler, tmp_path):
    presets = [
        *("CFG_NORM", "CFG_MDL", "CFG_IBSHARE_NORM", "GetNormalConfig()", "GetMDLConfig()"),
        *("GetMDLConfig(1, 0, 2)", "GetBasicConfig(16, 32, 48)", "GetIBShareNormConfig()"),
        *("GetSpecialMDLConfig()", "GetSpecialBasicConfig(16, 32, 48, 64, 96, 144, 1, 2)"),
    ]
    fields = [field.name for field in dataclasses.fields(ac.MatmulConfig)]
    values = ", ".join(f"int({preset}.{field})" for preset in presets for field in fields)
    (tmp_path / "k.asc").write_text(
        '#include "lib/matmul_intf.h"\n__global__ __vector__ void tell(GM_ADDR out) '
        f"{{ constexpr int values[] = {{{values}}}; memcpy(out, values, sizeof values); }}"
    )
    out = np.zeros((len(presets), len(fields)), np.int32)
    cxx.load(tmp_path / "k.asc").tell[1](out)
    for preset, row in zip(presets, out.tolist(), strict=True):
        name, call, arguments = preset.partition("(")
        config = getattr(ac, name)
        config = config(*map(int, re.findall(r"\d+", arguments))) if call else config
        assert row == [int(getattr(config, field)) for field in fields], preset


@pytest.mark.parametrize(
    ("language", "header"), [("c", "acl/acl.h"), ("c++", "tiling/tiling_api.h")]
)
def test_the_hosts_headers_need_no_more_than_the_hosts_language(each_compiler, language, header):
    standard = {"c": "-std=c99", "c++": "-std=c++14"}[language]
    flags = "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-isystem", INCLUDE, "-include", header
    succeeded(run(each_compiler, standard, *flags, "-x", language, "/dev/null"))
