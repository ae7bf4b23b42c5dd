"""An operator project's folder: its layouts, its CMake options, and edits to its files."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import cxx
from ascend_jit.cxx.building import compiling
from ascend_jit.cxx.operators.project import Project
from tests.support import raises

HOST = """#include "register/op_def_registry.h"
#include "number.h"
static ge::graphStatus Tile(gert::TilingContext* context)
{
    *context->GetTilingData<int32_t>() = ON_HOST;
    return context->SetBlockDim(1);
}
namespace ops {
struct Tiny : OpDef {
    explicit Tiny(const char* name) : OpDef(name)
    {
        Output("y").DataType({ge::DT_INT32, ge::DT_FLOAT});
        AICore().SetTiling(Tile).AddConfig("ascend910b");
    }
};
OP_ADD(Tiny);
}
"""
KERNEL = """#include "kernel_operator.h"
#include "number.h"
__global__ __aicore__ void tiny(GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    static_assert(ORIG_DTYPE_Y == DT_INT32, "floats are not ready");
    *(__gm__ int32_t*)y = *(__gm__ int32_t*)tiling + IN_KERNEL;
}
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8-sig", newline="\r\n")
    return folder


def result(operator, dtype="int32"):
    operator(y := np.zeros(1, dtype))
    return y[0]


def test_a_project_from_its_first_build_to_an_edit(any_compiler, tmp_path, monkeypatch):
    folder = write(
        tmp_path / "我的 project",
        {
            "CMakeLists.txt": "set(COMMON ${CMAKE_SOURCE_DIR}/common)",
            "common/number.h": "#define IN_KERNEL 1\n",
            "op_host/tiny.cpp": HOST,
            "op_host/CMakeLists.txt": "include_directories(${COMMON})\n"
            "target_compile_definitions(cust_optiling PRIVATE ON_HOST=40)",
            "op_kernel/tiny.cpp": KERNEL,
            "op_kernel/CMakeLists.txt": 'add_ops_compile_options(ALL OPTIONS "-I${COMMON}")',
        },
    )
    first = cxx.load_operator(folder)
    assert result(first) == 41
    assert folder / "common/number.h" in first.implementation.sources()
    with raises("compile-error", "Tiny: tiny.cpp does not", "tiny.cpp:5", "floats are not ready"):
        result(first, "float32")  # only now is that variant built
    with monkeypatch.context() as patch:
        patch.delattr(compiling, "require_success")  # which every compilation calls
        assert result(cxx.load_operator(folder)) == 41
    write(folder, {"common/number.h": "#define IN_KERNEL 2\n"})
    assert (result(cxx.load_operator(folder)), result(first)) == (42, 41)


def test_a_host_that_names_what_is_not_emulated(each_compiler, tmp_path):
    host = HOST.replace("SetBlockDim", "SetBlockDims")
    write(tmp_path, {"tiny_host.cpp": host, "tiny_kernel.cpp": KERNEL, "number.h": ""})
    with raises("compile-error", "tiny_host.cpp:6", "SetBlockDims is not emulated", "SetBlockDim."):
        cxx.load_operator(tmp_path, defines={"ON_HOST": 1})


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "is no folder"),
        ({"op_host/tiny.cpp": ""}, "has no op_kernel/"),
        ({"op_kernel/tiny.cpp": ""}, "has no op_host/ with a .cpp file"),
        ({"Tiny/op_host/tiny.cpp": ""}, "These inside it do: Tiny."),
    ],
)
def test_a_folder_that_is_no_project(tmp_path, files, words):
    with raises("bad-project", words):
        cxx.load_operator(write(tmp_path / "p", files))


def test_half_of_a_project(tmp_path):
    write(tmp_path, {"op_host/tiny.cpp": HOST})
    with raises("bad-project", f"Name {tmp_path}."):
        cxx.load_operator(tmp_path / "op_host")


def flags_from(folder, side, lists):
    """The macros that a side is built with."""
    files = {"op_host/a.cpp": "", "op_kernel/a.cpp": "", f"op_{side}/CMakeLists.txt": lists}
    project = Project(write(folder, files), [])
    on_host = project.host_options().preprocessor[1:]
    flags = on_host if side == "host" else project.kernel_flags("Tiny", "ascend910b")
    return " ".join(flag for flag in flags if not flag.startswith("-I"))


@pytest.mark.parametrize(
    ("side", "lists", "flags"),
    [
        ("kernel", "add_ops_compile_options(ALL OPTIONS -g -O0 -D A -UB) # -DC", "-DA -UB"),
        ("kernel", "add_ops_compile_options(Other OPTIONS -DA)", ""),
        ("kernel", "add_ops_compile_options(Tiny COMPUTE_UNIT Ascend310P3 OPTIONS -DA)", ""),
        ("kernel", "npu_op_kernel_options(k Tiny COMPUTE_UNIT Ascend910B1 OPTIONS -DA)", "-DA"),
        (
            "kernel",
            "add_ops_compile_options(Tiny OPTIONS -DA=1)\nADD_OPS_COMPILE_OPTIONS(ALL OPTIONS -DA)",
            "-DA -DA=1",
        ),
        (
            "kernel",
            'set(X -DA CACHE STRING "")\nlist(APPEND X -DB)\n'
            "add_ops_compile_options(ALL OPTIONS ${X} --cce-auto-sync=off)",
            "-DA -DB -DASCEND_JIT_NO_AUTO_SYNC",
        ),
        ("kernel", "if(DEBUG)\nadd_ops_compile_options(ALL OPTIONS -g)\nendif()", ""),
        ("host", "add_definitions(-DA -D_FORTIFY_SOURCE=2 -pipe)", "-DA"),
        ("host", "npu_op_library(t TILING)\ntarget_compile_definitions(t PUBLIC A -DB)", "-DA -DB"),
        ("host", "target_compile_definitions(cust_op_proto PRIVATE A)", ""),
        ("host", "include_directories(${ASCEND_HOME_PATH}/include)", ""),
    ],
)
def test_cmake_options(tmp_path, side, lists, flags):
    assert flags_from(tmp_path, side, lists) == flags


@pytest.mark.parametrize(
    ("side", "lists", "words"),
    [
        ("kernel", "add_ops_compile_options(ALL OPTIONS --tiling_key=1)", "is not emulated"),
        ("kernel", "add_ops_compile_options(ALL OPTIONS -DA=${UNKNOWN})", "variable"),
        (
            "kernel",
            "set(X -DA)\nlist(REMOVE_ITEM X -DA)\nadd_ops_compile_options(ALL OPTIONS ${X})",
            "variable",
        ),
        ("kernel", "foreach(op A B)\nadd_ops_compile_options(${op} OPTIONS -DA)", "variable"),
        ("host", "if(X)\nadd_compile_definitions(A)\nendif()", "txt:2: The option -DA depends"),
    ],
)
def test_cmake_options_that_are_not_read(tmp_path, side, lists, words):
    with pytest.warns(aj.AscendWarning, match=f"unread-option.*{words}"):
        assert flags_from(tmp_path, side, lists) == ""


def test_cmake_files_that_others_name(tmp_path):
    others = {
        "op_kernel/options.cmake": "set(X -DA)\ninclude(options.cmake)",
        "op_kernel/sub/CMakeLists.txt": "add_ops_compile_options(ALL OPTIONS ${X} -DB)",
    }
    lists = "include(options.cmake)\ninclude(GNUInstallDirs)\nadd_subdirectory(sub)"
    assert flags_from(write(tmp_path, others), "kernel", lists) == "-DA -DB"
    assert {tmp_path / name for name in others} <= set(Project(tmp_path, []).sources())
