"""junit.xml, written a case at a time."""

import functools
import re
from collections.abc import Iterable
from html import escape
from pathlib import Path

from ascend_jit.files.text import replacing
from ascend_jit.regress.results import Result
from ascend_jit.regress.summary import Summary, described, file_of, remarks_of

_ELEMENTS = {"fail": "failure", "error": "error"}
_PROPERTIES = ("hash", "predicted_us", "measured_us")
_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
    | {blank: f"&#{ord(blank):02};" for blank in "\t\n\r"}
)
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
            stream.write(_NOT_XML.sub("\ufffd", _testcase(result, summary)).encode() + b"\n")
        stream.write(b"</testsuite>\n</testsuites>\n")


def _testcase(result: Result, summary: Summary) -> str:
    known = (name for name in _PROPERTIES if name in result)
    properties = "".join(_element("property", name=name, value=result[name]) for name in known)
    content = properties and _element("properties", properties)
    message = result.get("message", "")
    if result["status"] == "skip":
        content += _element("skipped", message=message)
    elif kind := _ELEMENTS.get(result["status"]):
        lines = [f"{result['source']} {described(result)}", message, summary.command_for(result)]
        text = escape("\n".join(lines), quote=False)
        content += _element(kind, text, message=message, type=result.get("code", kind))
    if remarks := remarks_of(result):
        content += _element("system-out", escape("\n".join(remarks), quote=False))
    group, seconds = _stem(file_of(result)), f"{result.get('seconds', 0):.3f}"
    return _element("testcase", content, name=result["id"], classname=group, time=seconds)


def _element(tag: str, content: str = "", /, **attributes: object) -> str:
    """Written as text, which takes a third of ElementTree's time. `content` is escaped already."""
    pairs = [f' {name}="{str(value).translate(_ESCAPES)}"' for name, value in attributes.items()]
    return f"<{tag}{''.join(pairs)}" + (f">{content}</{tag}>" if content else " />")


@functools.lru_cache(maxsize=64)
def _stem(path: str) -> str:
    return Path(path).stem
