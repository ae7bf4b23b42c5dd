"""junit.xml, written a case at a time."""

import re
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from ascend_jit.files.text import replacing
from ascend_jit.regress.case import Result
from ascend_jit.regress.summary import Summary, described, file_of, remarks_of

_ELEMENTS = {"fail": "failure", "error": "error", "skip": "skipped"}
_PROPERTIES = ("hash", "predicted_us", "measured_us")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_junit(path: Path, summary: Summary, results: Iterable[Result]) -> None:
    counts = summary.counts
    totals = (
        f'name="ascend-jit" tests="{sum(counts.values())}" failures="{counts["fail"]}" '
        f'errors="{counts["error"]}" skipped="{counts["skip"]}" time="{summary.case_seconds:.3f}"'
    )
    with replacing(path) as stream:
        head = f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites {totals}>\n'
        stream.write(f"{head}<testsuite {totals}>\n".encode())
        for result in results:
            text = ElementTree.tostring(_element(result, summary), "unicode")
            stream.write(_NOT_XML.sub("\ufffd", text).encode() + b"\n")
        stream.write(b"</testsuite>\n</testsuites>\n")


def _element(result: Result, summary: Summary) -> ElementTree.Element:
    group, seconds = Path(file_of(result)).stem, f"{result.get('seconds', 0):.3f}"
    case = ElementTree.Element("testcase", name=result["id"], classname=group, time=seconds)
    if known := [name for name in _PROPERTIES if name in result]:
        properties = ElementTree.SubElement(case, "properties")
        for name in known:
            ElementTree.SubElement(properties, "property", name=name, value=str(result[name]))
    if kind := _ELEMENTS.get(result["status"]):
        verdict = ElementTree.SubElement(case, kind, message=result.get("message", ""))
        if kind != "skipped":
            verdict.set("type", result.get("code", kind))
            lines = [f"{result['source']} {described(result)}", result.get("message", "")]
            verdict.text = "\n".join([*lines, summary.command_for(result)])
    if remarks := remarks_of(result):
        ElementTree.SubElement(case, "system-out").text = "\n".join(remarks)
    return case
