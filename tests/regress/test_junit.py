"""junit.xml is well formed, whatever a case's texts hold."""

from xml.etree import ElementTree

from ascend_jit.regress.junit import write_junit
from ascend_jit.regress.summary import Summary

AWKWARD = 'a <b> & "c"\td\ne'


def test_awkward_text_survives(tmp_path):
    common = {"id": AWKWARD, "source": "s.csv:2", "message": AWKWARD}
    results = [
        common | {"status": "fail", "code": "mismatch", "hash": "00", "notes": [AWKWARD]},
        common | {"status": "skip"},
    ]
    write_junit(tmp_path / "junit.xml", Summary([], []), results)
    failed, skipped = ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    assert failed.attrib == {"name": AWKWARD, "classname": "s", "time": "0.000"}
    assert failed.find("failure").attrib == {"message": AWKWARD, "type": "mismatch"}
    assert AWKWARD in failed.find("failure").text
    assert failed.find("properties/property").attrib == {"name": "hash", "value": "00"}
    assert failed.find("system-out").text == skipped.find("skipped").get("message") == AWKWARD
