"""Functions for workers to run, and a Dask cluster on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import ascend_jit as aj
from tests.support import ROOT


def chore(item):
    print("noise on standard output")
    if item == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if item == "hang":
        time.sleep(600)
    if item == "refuse":
        raise aj.InputError("refused", "No.")
    return 12 // item


def interval(seconds):
    start = time.monotonic()
    time.sleep(seconds)
    return start, time.monotonic()


@contextmanager
def reserved_port():
    """A loopback address that is ours, and where nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{reserved.getsockname()[1]}"


@contextmanager
def cluster(folder, workers):
    """A scheduler's address, and its worker processes, each in a folder of its own."""
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp://"}
    # Dask serves HTTP even without a dashboard, so that is kept to loopback too.
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, scheduler_kwargs=quiet, **options) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        processes = []
        try:
            for index in range(workers):
                (home := folder / f"worker{index}").mkdir()
                environment = os.environ | {"PYTHONPATH": str(ROOT)}
                processes.append(
                    subprocess.Popen(command, cwd=home, env=environment, stderr=subprocess.DEVNULL)
                )
            if workers:
                local.wait_for_workers(workers, timeout=120)
            yield local.scheduler_address, processes
        finally:
            for process in processes:
                process.kill()
                process.wait()
