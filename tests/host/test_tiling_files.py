import json
import re

import pytest

from ascend_jit import AscendWarning, InputError, Problem, check_tiling, make_tiling
from ascend_jit.host import TCubeTiling, load_tiling, load_tilings, save_tiling, tiling_files
from tests.host.logs import FAILURE, logged, printed

TILING = make_tiling(Problem(1000, 700, 500, bias_dtype="float32"))
OTHER = make_tiling(Problem(64, 4096, 256))
AS_JSON = json.dumps(TILING.to_dict(), indent=1)
TITLE = "\u5206\u5757\u53c2\u6570 of run 7\n\n"


@pytest.fixture
def write(tmp_path):
    def write_file(content):
        path = tmp_path / "file"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.mark.parametrize("tiling", [TILING, TCubeTiling(), TCubeTiling(usedCoreNum=123, M=-1)])
@pytest.mark.parametrize("name", ["t.json", "t.bin", "T.BIN"])
def test_what_is_saved_loads_whatever_its_name(tmp_path, name, tiling):
    save_tiling(tiling, tmp_path / name)
    assert ((tmp_path / name).read_bytes() == bytes(tiling)) == (name != "t.json")
    assert load_tiling((tmp_path / name).rename(tmp_path / "renamed.log")) == tiling


def test_pyascs_shorter_struct_and_field_names_load(write):
    assert load_tiling(write(bytes(TILING)[:196])) == TILING
    loaded = load_tiling(write('{"base_m": "128", "k_a": 64.0, "is_bias": true}'))
    assert loaded == TCubeTiling(baseM=128, Ka=64, isBias=1)


@pytest.mark.parametrize("text", [AS_JSON, printed(TILING)], ids=["json", "log"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.encode("utf-16-be"),
        lambda text: (TITLE + text).encode("gbk"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \n\n"),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: re.sub(r"\b(\d+)\b", "\x1b[1;32m\\1\x1b[0m", text),
        lambda text: f"```json\n{text}\n```\n",
        str.upper,
        str.lower,
        str.rstrip,
    ],
)
def test_untidy_files_read_like_clean_ones(write, text, saved):
    assert load_tiling(write(saved(text))) == TILING


def test_what_a_log_lacks_is_derived_and_said(write):
    with pytest.warns(AscendWarning, match=f"usedCoreNum {TILING.usedCoreNum} is derived.*dbL0C 1"):
        assert load_tiling(write(logged(TILING))) == TILING


@pytest.mark.filterwarnings("ignore::ascend_jit.AscendWarning")
def test_interleaved_processes_and_other_lines_are_kept_apart(write, monkeypatch):
    monkeypatch.setattr(tiling_files, "_CHUNK_BYTES", 777)  # so that lines straddle chunks
    monkeypatch.setattr(tiling_files.json_form, "MAX_JSON_CHARACTERS", 0)
    noise = "[INFO] SoftmaxTiling: M = 8; mytiling.baseM = 3; tiling.colour = red"
    both = zip(logged(TILING, 11).splitlines(), logged(OTHER, 12).splitlines(), strict=True)
    text = "".join(f"{first}\r\n{noise}\r\n{second}\r\n" for first, second in both)
    assert load_tilings(write(text)) == [TILING, OTHER]
    assert [entry.line for entry in tiling_files.read_entries(write(text))] == [1, 3]


@pytest.mark.parametrize(
    "text",
    [
        printed(TILING) + printed(OTHER),
        json.dumps([TILING.to_dict(), OTHER.to_dict()]),
        json.dumps(TILING.to_dict()) + "\n" + json.dumps(OTHER.to_dict()),
    ],
    ids=["log", "list", "lines"],
)
def test_several_tilings_need_an_index(write, text):
    path = write(text)
    assert load_tilings(path) == [TILING, OTHER]
    assert load_tiling(path, 1) == OTHER
    with pytest.raises(InputError, match=r"ambiguous-tiling.*0: 1000x700x500.*1: 64x4096x256"):
        load_tiling(path)
    with pytest.raises(InputError, match="bad-tiling-index"):
        load_tiling(path, 2)


def test_a_log_may_open_with_json_and_hold_very_long_lines(write):
    text = '{"config": 1}\n' + "x" * 3_000_000 + "\n" + printed(TILING)
    assert load_tiling(write(text)) == TILING


def test_a_logged_failure_beside_a_tiling_is_a_warning(write):
    with pytest.warns(AscendWarning, match="Line 1 logs that the tiler found no tiling"):
        assert load_tiling(write(FAILURE + printed(TILING))) == TILING


def test_a_cut_off_tiling_does_not_hide_or_borrow_from_the_next(write):
    path = write(printed(TILING).partition("tiling.depthA1")[0] + printed(OTHER))
    assert load_tiling(path, 1) == OTHER
    with pytest.raises(InputError, match=r"line 1 is cut off: it lacks depthA1, depthB1"):
        load_tiling(path, 0)


BAD_FILES = [
    ("", "no-tiling-in-file", "empty"),
    ("[INFO] nothing here\n", "no-tiling-in-file", "No tiling was found"),
    (FAILURE, "logged-tiling-failure", "returned -1"),
    (printed(TILING).replace("= 1000", "= 1,000"), "incomplete-tiling", "gives M as '1,000'"),
    (printed(TILING).replace("= 700", "= 4294967296"), "incomplete-tiling", "not an int32"),
    (bytes(TILING) + bytes(8), "bad-tiling-size", "has 208 bytes"),
    (bytes(TILING)[:100], "bad-tiling-size", "has 100 bytes"),
    ('{"version": 2, "tiling": {"new": 1}}', "newer-tiling-format", "Upgrade"),
    ('{"format": "other", "tiling": {"M": 1}}', "bad-tiling-file", "'other'"),
    ('{"baseM": 16, "base_m": 32}', "bad-tiling-file", "twice"),
    ('{"baseM": 16.5}', "bad-tiling-file", "baseM is 16.5"),
    ('{"baseM": NaN}', "bad-tiling-file", "give an integer"),
    ('{"baseM": 4294967296}', "bad-field-value", "int32"),
    ('{"baseM": ' + "9" * 5000 + "}", "bad-tiling-file", "digits"),
    ('{"baseMM": 16}', "unknown-field", "Did you mean baseM"),
    (AS_JSON[:100], "bad-tiling-file", "breaks at line"),
    ("{}", "bad-tiling-file", "Expected an object"),
    ("[" * 200_000, "bad-tiling-file", "nested too deeply"),
    ('{"M":' * 200_000, "bad-tiling-file", "nested too deeply"),
    ('{"M": 1' + " " * 2**23 + "}", "tiling-file-too-large", "8 MiB"),
    ("tiling.M = 1\n" * 20_001, "tiling-file-too-large", "20,000 tilings"),
]


@pytest.mark.parametrize(("content", "code", "words"), BAD_FILES, ids=[x[2] for x in BAD_FILES])
def test_unusable_files_get_a_clear_error(write, content, code, words):
    path = write(content)
    with pytest.raises(InputError, match=words) as caught:
        load_tiling(path)
    assert caught.value.code == code
    assert str(path) in caught.value.message


def test_a_huge_file_is_refused_unread(write):
    path = write("")
    with path.open("wb") as stream:
        stream.truncate(2**31 + 1)  # sparse, so it takes no room
    with pytest.raises(InputError, match="2 GiB"):
        load_tiling(path)


def test_paths_that_cannot_be_used(tmp_path):
    for path in tmp_path, tmp_path / "missing":
        with pytest.raises(InputError, match="unreadable-file"):
            load_tiling(path)
    with pytest.raises(InputError, match="unwritable-file"):
        save_tiling(TILING, tmp_path / "missing" / "t.json")


def test_the_sample_log(shared):
    with pytest.warns(AscendWarning) as caught:
        first, second = load_tilings(shared / "samples" / "tiling.log")
    assert {w.message.code for w in caught} == {"tiling-fields-assumed", "logged-tiling-failure"}
    assert (first.usedCoreNum, first.singleCoreM, first.shareL1Size) == (2, 112, 18560)
    assert check_tiling(Problem(100, 64, 64, bias_dtype="float32"), first) == []
    assert [violation.rule for violation in check_tiling(Problem(256, 128, 64), second)] == ["R13"]
