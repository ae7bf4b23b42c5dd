"""The exported tilings and the HTML report."""

import base64
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

import ascend_jit as aj
from ascend_jit import host, tuning
from tests.support import hand_tiling, raises

P = aj.Problem(300, 1000, 700, bias_dtype="float32")
HOSTILE = '</td><script>alert(1)</script><img src="x.png"> $\\frac{ {{ 7*7 }} 切分'


@pytest.fixture(scope="module")
def ranking():
    return aj.tune(P, 1, compare={HOSTILE: hand_tiling(300, 1000, 700, isBias=1)}, candidates=500)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    @property
    def pictures(self):
        return [base64.b64decode(url.partition(",")[2]).decode() for url in self.links[1:]]


@pytest.mark.parametrize("name", ["best.json", "best.BIN"])
def test_a_saved_tiling_reads_back(ranking, tmp_path, name):
    ranking[0].save(tmp_path / name)
    assert bytes(host.load_tiling(tmp_path / name)) == bytes(ranking[0].tiling)


def test_the_setter_calls_reproduce_every_field(ranking):
    calls = re.findall(r"tiling\.set_(\w+)\((\d+)\);", ranking[0].to_cpp())
    assert bytes(host.TCubeTiling(**{n: int(v) for n, v in calls})) == bytes(ranking[0].tiling)


@pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
def test_the_cpp_compiles_and_writes_the_same_bytes(ranking, tmp_path):
    ranking[0].save(tmp_path / "best.h")
    names = host.TCubeTiling().to_dict()
    members = "".join(f"int {n} = 0; void set_{n}(int v) {{ {n} = v; }}\n" for n in names)
    main = "int main() { T t; SetTunedTiling(t); fwrite(&t, sizeof t, 1, stdout); }"
    source = f'#include <stdio.h>\n#include "best.h"\nstruct T {{ {members} }};\n{main}\n'
    (tmp_path / "main.cpp").write_text(source)
    subprocess.run(["g++", "main.cpp", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "main"]) == bytes(ranking[0].tiling)


def test_the_report_is_self_contained_and_names_stay_text(ranking, tmp_path):
    ranking.save_report(tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert "script" not in page.tags and HOSTILE in page.text
    assert all(link.startswith("data:") for link in page.links)
    assert ranking[0].reason in page.text and "prediction" in page.text
    overview, *details = page.pictures
    assert len(details) >= 5 and "Roofline" in overview
    for title in ("Cores on C", "walk of tiles", "Buffer occupancy", "Pipe times"):
        assert all(title in picture for picture in details)


def test_a_report_on_estimates_stays_small_at_any_size(tmp_path):
    huge = aj.Problem(2**31 - 1, 2**31 - 1, 2**20)
    tiny = aj.estimate(aj.Problem(1, 1, 1), hand_tiling(1, 1, 1), "norm", cache="warm")
    tuning.save_report({"library": aj.estimate(huge), "tiny": tiny}, tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 2**21
    assert len(Page(tmp_path / "report.html").pictures) == 3


@pytest.mark.parametrize("subject", [[], None, "report", [P]])
def test_a_report_needs_estimates(subject, tmp_path):
    with raises("bad-argument", "estimate"):
        tuning.save_report(subject, tmp_path / "report.html")
    assert not list(tmp_path.iterdir())
