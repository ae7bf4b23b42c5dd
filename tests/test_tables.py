import pytest

import ascend_jit as aj
from ascend_jit.files.cells import to_float, to_int
from ascend_jit.files.tables import read_table, write_table
from ascend_jit.files.text import open_text

CLEAN = 'id,M,Time(us)\n前馈,4096,12.5\n"a, b",16,0.25\n'
ROWS = [("前馈", 4096, 12.5), ("a, b", 16, 0.25)]


def table_of(tmp_path, data):
    path = tmp_path / "t.csv"
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_table(path, [("id", "m")], {"名称": "id"})


@pytest.mark.parametrize(
    "data",
    [
        *(CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gbk")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "回归用例;;\n;;\n名称; m ;TIME (µs)\n前馈;4.096;12,5\n;;\na, b;16;0,25;\n",
        'sep=~\nid~m~time_us\n前馈~4096.0~1.25E+01\n# off~1~1\n"a, b"~16~.25',
        "ID\tM\tTime(us)\n前馈\t4,096\t12.5\nID\tM\tTime(us)\na, b\t16\t0.25\n",
        ',id,m,time(us),note\n0,前馈,"4,096",12.5,"two\nlines"\n1, "a, b" ,="16",0.25\n',
        "| id | m | time(us) |\n|---|---|---|\n| 前馈 | 4096 | 12.5 |\n| a, b | 16 | 0.25 |\n",
    ],
)
def test_every_way_of_saving_reads_alike(tmp_path, data):
    table = table_of(tmp_path, data)
    assert [(r.text("id"), r.integer("m"), r.number("time(us)")) for r in table] == ROWS


def test_a_bad_row_names_its_line_and_spares_the_rest(tmp_path):
    seen = []
    for row in table_of(tmp_path, 'title\nid,m\n"a,1\nb,2\n\nc,3,4\n"d,x\ne,x\nf,6\n'):
        try:
            seen.append(row.integer("m"))
        except aj.InputError as error:
            seen.append(error.message.split(": ")[0].rpartition("/")[2])
    assert seen == ["t.csv:3", 2, "t.csv:6", "t.csv:7", "t.csv:8", 6]


def test_three_decimals_between_semicolons_and_a_row_of_totals(tmp_path):
    table = table_of(tmp_path, "id;m;x;y\na;1;14.500;14,500\n合计;1;14.500;\n")
    assert [(row.number("x"), row.number("y")) for row in table] == [(14.5, 14.5)]
    assert table.total_lines == [3]


def test_a_column_settles_its_own_decimal_mark(tmp_path):
    table = table_of(tmp_path, "id;m;x;y\na;1;1,234;1,234\nb;1;2.5;2,5\n")
    assert [(row.number("x"), row.number("y")) for row in table] == [(1234, 1.234), (2.5, 2.5)]


@pytest.mark.parametrize(
    ("parse", "cell"),
    [(to_float, "1,234"), (to_int, "1.000"), (to_int, "2.5"), (to_float, "1e999"), (to_int, "1,2")],
)
def test_unclear_numbers_are_refused(parse, cell):
    with pytest.raises(aj.InputError, match="bad-cell"):
        parse(cell, "x", None)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("id,n\n", "Line 1 lacks m"),
        ("", "no header"),
        (b"PK\x03\x04", "Save it as CSV"),
        ("id,m,M\na,1,2", "two columns mean m"),
        ("x" * 2**21, "at most"),
    ],
    ids=range(5),
)
def test_unusable_files(tmp_path, data, words):
    with pytest.raises(aj.InputError, match=words):
        [row.integer("m") for row in table_of(tmp_path, data)]


def test_the_size_limit(tmp_path):
    (tmp_path / "big").write_bytes(bytes(2**20 + 1))
    with pytest.raises(aj.InputError, match="limit of 1 MiB"):
        open_text(tmp_path / "big", 2**20)


def test_written_text_stays_text(tmp_path):
    write_table(tmp_path / "t.csv", ["id", "m"], [["=1+1", -2], ["层", None]])
    assert (tmp_path / "t.csv").read_bytes() == "id,m\r\n'=1+1,-2\r\n层,\r\n".encode("utf-8-sig")
    table = read_table(tmp_path / "t.csv", [("id",)])
    assert [(row.text("id"), row.integer("m")) for row in table] == [("=1+1", -2), ("层", None)]
