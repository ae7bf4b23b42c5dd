"""A built program's `--profile`: each launch's prediction on stderr, and its files in a folder."""

import re
import sys
from collections import Counter
from pathlib import Path

from ascend_jit.chips import DEFAULT_SOC
from ascend_jit.files.tables import format_rows
from ascend_jit.files.text import append_bytes, make_folder, write_bytes
from ascend_jit.machine.recording import Recording
from ascend_jit.timing.calibration import as_calibration
from ascend_jit.timing.profiling import Profile, add_launches

_SHOWN = 3  # launches of each kernel that get a report and a trace
_SUMMARY = "op_summary_predicted.csv"


class ProgramProfile:
    def __init__(self, folder: Path | None) -> None:
        # The program may change its working folder.
        self._folder = folder and folder.absolute()
        self._calibration, self._counts = as_calibration(None), Counter[str]()
        if self._folder:
            make_folder(self._folder)

    def __call__(self, recording: Recording) -> None:
        opened = Profile(DEFAULT_SOC, self._calibration, "cold", follows_launches=True)
        add_launches(opened, recording)
        (timeline,) = opened.calls
        self._counts[timeline.kernel] += 1
        number, count = self._counts.total(), self._counts[timeline.kernel]
        if self._folder:
            row = {"Task ID": number, "Op Name": timeline.kernel, **timeline.figures}
            if number == 1:
                write_bytes(self._folder / _SUMMARY, format_rows([[*row]]).encode())
            append_bytes(self._folder / _SUMMARY, format_rows([[*row.values()]]).encode())
        if count <= _SHOWN:
            report = f"profile: {timeline}"
            if self._folder:
                name = re.sub(r"\W+", "_", timeline.kernel)[:80]
                trace = self._folder / f"{number}_{name}.json"
                timeline.save_trace(trace)
                report += f"\n  Wrote {trace}"
            print(report, file=sys.stderr)
        elif count == _SHOWN + 1:
            rest = f" {_SUMMARY} has them all." * bool(self._folder)
            print(
                f"profile: Later launches of {timeline.kernel} are not shown.{rest}",
                file=sys.stderr,
            )
