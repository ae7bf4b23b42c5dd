"""Compiling the machine's code, or loading it from the cache, ahead of a run that is timed."""

from ascend_jit.base.regions import Region
from ascend_jit.engine.dispatch import load_engine
from ascend_jit.machine.ledger import Ledger


def load_machine(with_copies: bool = False) -> None:
    """What every product needs, and `with_copies` what kernels with on-chip tensors need too."""
    load_engine()
    ledger = Ledger()
    ledger.enter(0, 0, 0)
    ledger.first_gap(Region.contiguous(0, 1), 0)
    if with_copies:
        from ascend_jit.engine import copies, elementwise, unloading
        from ascend_jit.machine.jitted.running import run_rows

        ledger.find(Region.contiguous(0, 1), 0)
        run_rows(0, 0, 0, 0, 0, 0)
        for routine in (copies.run_copy, elementwise.run_elementwise, unloading.run_fixpipe):
            routine()
