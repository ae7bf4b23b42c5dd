import pytest

import ascend_jit as aj
from ascend_jit.regress.suite import load
from tests.support import ROOT, raises

CLEAN = "id,m,n,k,dtype,trans_b,rtol\n前馈,1024,32,48,bf16,true,0.01\nplain,1,2,3,,,\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "回归用例;;\r\n\r\n用例名称;M;N;K;数据类型;Trans B;rtol;备注\r\n"
        "前馈;1024;32;48;BF16;是;0,01;x\r\n"
        ";;;\r\nplain;1;2;3\r\n合计;1025;34;51;;;;\r\n".encode("gbk"),
        CLEAN.replace(",", "\t").replace("1024", "1,024").encode("utf-16"),
        '[[case]]\nid = "前馈"\nshape = "1024x32x48"\ndtype = "bf16"\ntrans-b = true\nrtol = 0.01\n'
        '[[case]]\nid = "plain"\nshape = [1, 2, 3]\n'.encode("gbk"),
    ],
    ids=range(4),
)
def test_ways_of_saving_one_suite(cases_in, content):
    assert [(case.id, case.problem, case.rule.rtol) for case in cases_in(content)] == [
        ("前馈", aj.Problem(1024, 32, 48, "bfloat16", trans_b=True), 0.01),
        ("plain", aj.Problem(1, 2, 3), None),
    ]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("x,16,abc,16", "n is 'abc'"),
        ("x,16,16", "gives no k"),
        ("x,0,16,16", "M is 0"),
        ("x,16,16,16,fp7", "fp7"),
        ("x,16,16,16,,conv", "op is 'conv'"),
        ("x,16,16,16,,,4", "matmul takes no ranks"),
        ("x,16,16,16,,,,gone.bin", "no file gone.bin"),
        ("x,16,16,16,,,,,9", "9 cells"),
        ('"x,16,16,16', "never closed"),
    ],
)
def test_a_bad_row_is_one_error_with_its_line(cases_in, row, words):
    first, bad, last = cases_in(f"id,m,n,k,dtype,op,ranks,a\na,1,1,1\n{row}\nb,2,2,2\n")
    assert (first.verdict, bad.verdict["status"], last.verdict) == (None, "error", None)
    assert bad.verdict["message"].startswith("cases:3: ") and words in bad.verdict["message"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("id,m,n,k,trans_bb\n", "Write trans_b"),
        ("id,m,n\n", "lacks k"),
        ("version = 2\n[[case]]", "version 2"),
        ("[[case]]\nm = ", "not valid TOML"),
        ("[[case]]\nm = " + "[" * 5000, "nested too deeply"),
        ("[[case]]\n" + "".join(f"{axis} = {list(range(1, 999))}\n" for axis in "mnk"), "limit"),
    ],
    ids=range(6),
)
def test_unusable_files(cases_in, content, words):
    with raises("bad-file", words):
        cases_in(content)


def test_a_grid(cases_in):
    *grid, misspelt = cases_in("""
        [defaults]
        k = 8
        range = [0, 1]
        [[case]]
        id = "g"
        m = [1, 2]
        variants = [{ id = "wide", n = 64 }, { n = 3, k = 5 }]
        [[case]]
        dtyp = "bf16"
    """)
    assert [(c.id, c.problem.m, c.problem.n, c.problem.k) for c in grid] == [
        ("g/m=1/wide", 1, 64, 8),
        ("g/m=1/n=3,k=5", 1, 3, 5),
        ("g/m=2/wide", 2, 64, 8),
        ("g/m=2/n=3,k=5", 2, 3, 5),
    ]
    assert grid[0].spreads[0].bounds == (0, 1)
    assert misspelt.verdict["message"] == (
        "cases:9: There is no field 'dtyp'. Did you mean dtype? "
        "A size of your own is written sizes.dtyp."
    )


def test_ids_are_made_up_and_made_unique(cases_in):
    cases = cases_in("id,B,M,N,K\n,4,1,2,3\nx,,1,1,1\nx,,2,2,2\n")
    assert [case.id for case in cases] == ["batch_matmul4-1x2x3-float16-float32", "x", "x#2"]


def test_the_shipped_suites_are_well_formed():
    cases, origins = load([str(path) for path in sorted(ROOT.glob("suites/*.toml"))], {})
    assert all(origin.cases > 5 for origin in origins)
    assert [case.id for case in cases if case.verdict or case.notes] == []


def test_a_row_taken_as_a_comment_is_reported(folder):
    (folder / "s.csv").write_text('id,m,n,k\n# Tails\n#old,1,1,1\n"#new",2,2,2\n')
    cases, (origin,) = load(["s.csv"], {})
    assert [case.id for case in cases] == ["#new"]
    assert "comments: 1, from line 3" in origin.notes[0]
