"""Text is read in the encoding that it was saved in, or in the one that the user names."""

import pytest

from ascend_jit import InputError, Problem, make_tiling
from ascend_jit.files.encoding import named_encoding, text_encoding
from ascend_jit.files.text import open_text
from ascend_jit.host import load_tiling
from tests.host.logs import printed

CHINESE = [
    "用例,m,n,k,数据类型\n前馈,16,32,64,int8\n",
    "id,m,n,k\n" + "".join(f"层{i},16,32,64\n" for i in range(100)),
    "m,n,k,bias\n" + "1,2,3,是\n4,5,6,否\n" * 30,
    "m,n,k,bias\n1,2,3,是\n",
    "m,n,k,bias\n1,2,3,无\n",
    "id,m,n,k\na,1,2,3\n合计,1,2,3\n",
    "m\uff0cn\uff0ck\n" + "1\uff0c2\uff0c3\n" * 30,
    "shape\n" + "16\u00d732\u00d764\n" * 30,
    '# 矩阵乘\n[[case]]\nid = "注意力"\nshape = "16x32x64"\n',
    '[{"case_name": "投影层", "op": "MatMul"}]',
]
WESTERN = [
    "id,m,n,k\ncafé,16,32,64\n",
    "m,n,k,Time(µs)\n16,32,64,1.5\n",
    "id;m;n;k\n" + "Größe;4\u00a0096;16;16\n" * 30,
    "shape\n128\u00d7256\u00d7512\n",
    "[[case]]\n\u00a0\u00a0m\u00a0=\u00a016\n",
]
UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.fixture
def read(tmp_path):
    def read_back(data):
        (tmp_path / "t").write_bytes(data)
        return open_text(tmp_path / "t", 2**26).read()

    return read_back


@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["unmarked", "marked"])
@pytest.mark.parametrize("encoding", UNICODE)
def test_unicode(read, encoding, mark):
    texts = [*CHINESE, *WESTERN, "m,n,k\n1,2,3\n", "id\n\u03bcs\n", "id\nužší\n", "id\nжил\n"]
    assert [read((mark + text).encode(encoding)) for text in texts] == texts


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [("gbk", CHINESE), ("gb18030", ["id,m\n前馈,4\u00a0096\n"]), ("cp1252", WESTERN)],
)
def test_older_encodings(read, encoding, texts):
    assert [read(text.encode(encoding)) for text in texts] == texts


@pytest.mark.parametrize(("word", "encoding"), [("层", "utf-8"), ("层", "gbk"), ("é", "cp1252")])
def test_the_only_telling_word_may_come_late(read, word, encoding):
    text = "a,16,32,64\n" * 300_000 + f"{word},1,2,3\n"
    assert read(text.encode(encoding))[-20:] == text[-20:]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_debris_at_the_end_does_not_garble_the_rest(read, encoding):
    text = CHINESE[0] + "注意力"
    assert read(text.encode(encoding)[:-1]) == text[:-1] + "\ufffd"
    for debris in ("\0" * 300, "\x1b[0m", "\x1a"):
        assert read((text + debris).encode(encoding)) == text + debris


@pytest.mark.parametrize(("text", "encoding"), [(CHINESE[0], "gbk"), (WESTERN[0], "cp1252")])
def test_stray_zero_bytes(read, text, encoding):
    for spoilt in (
        text.replace(",16", "\0,16"),
        text.replace("\n", "\0\n") * 3 + "\0" * 512 + text,
    ):
        assert read(spoilt.encode(encoding)) == spoilt


def test_a_mark_holds_though_a_later_label_is_in_another_encoding(read):
    assert read("dtype,id\nint8,".encode("utf-8-sig") + "注意力".encode("gbk")).startswith("dtype,")


@pytest.mark.parametrize("encoding", UNICODE)
def test_a_long_chinese_title_under_a_mark(read, encoding):
    text = "回归用例的说明和矩阵形状" * 400 + "\n" + CHINESE[0]
    assert read(f"\ufeff{text}".encode(encoding)) == text


def test_empty_and_binary_files(read):
    assert read(b"") == ""
    with pytest.raises(InputError, match=r"is not text.*--encoding"):
        read(b"\x01\x00\x00\x02\x03\x00\x9c" * 100)


def test_a_name_settles_a_doubt(read):
    either = "id\n小\n".encode("gbk")  # also a Cyrillic letter in UTF-8
    assert read(either) == "id\n\u0421\n"
    with text_encoding("GBK"):
        assert read(either) == "id\n小\n"
    with text_encoding("utf8"):
        assert read("id\n".encode("utf-8-sig")) == "id\n"
    assert named_encoding() is None


@pytest.mark.parametrize("name", ["utf-8", "ascii", "utf-16"])
def test_a_wrong_name_is_an_error(read, name):
    with text_encoding(name), pytest.raises(InputError, match="not in the encoding that --enc"):
        read(CHINESE[0].encode("gbk"))


@pytest.mark.parametrize("name", ["klingon", "base64", "idna", "", "a\0"])
def test_unusable_names(name):
    with pytest.raises(InputError, match="not a text encoding"), text_encoding(name):
        pass


@pytest.mark.parametrize("debris", [b"\xff\x81\xfe", bytes(2000), b"\x00\x01\x02\xe5\x89"])
def test_a_log_may_hold_binary_debris(tmp_path, debris):
    tiling = make_tiling(Problem(64, 64, 64))
    (tmp_path / "log").write_bytes(b"start\n" + debris + printed(tiling).encode() + debris)
    assert load_tiling(tmp_path / "log") == tiling


def test_a_log_is_read_in_the_named_encoding(tmp_path):
    tiling = make_tiling(Problem(64, 64, 64))
    (tmp_path / "log").write_bytes(printed(tiling).replace(" ", "\u00a0").encode("cp1252"))
    with text_encoding("windows-1252"):
        assert load_tiling(tmp_path / "log") == tiling
    with text_encoding("utf-16"), pytest.raises(InputError, match="--encoding"):
        load_tiling(tmp_path / "log")
