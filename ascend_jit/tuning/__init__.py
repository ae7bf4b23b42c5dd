"""Searching a problem's legal tilings with the timing model, and showing what was found."""

from ascend_jit.tuning.ranking import Candidate, Ranking
from ascend_jit.tuning.report import save_report
from ascend_jit.tuning.tuner import tune

__all__ = ["Candidate", "Ranking", "save_report", "tune"]
