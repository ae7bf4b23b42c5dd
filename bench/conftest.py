"""Timing a contender against its rivals in alternate rounds, so that drift hits all alike."""

import statistics
import time

import pytest

SETTLE_SECONDS = 0.15  # BLAS threads keep spinning for a while after a call
WARM_SECONDS = 0.03


def seconds_for(function):
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


@pytest.fixture
def race(benchmark):
    """Benchmark `ours`, and record each rival's median time as a multiple of ours."""

    def run(label, ours, rounds=15, **rivals):
        is_short = {function: seconds_for(function) < 0.3 for function in (ours, *rivals.values())}
        times = {name: [] for name in rivals}

        def prepare(function):
            time.sleep(SETTLE_SECONDS)
            deadline = time.perf_counter() + WARM_SECONDS
            while is_short[function] and time.perf_counter() < deadline:
                function()

        def time_rivals():
            for name, rival in rivals.items():
                prepare(rival)
                times[name].append(seconds_for(rival))
            prepare(ours)

        result = benchmark.pedantic(ours, setup=time_rivals, rounds=rounds)
        if benchmark.stats:  # absent under --benchmark-disable
            own = benchmark.stats.stats.data
            benchmark.extra_info["label"] = label
            benchmark.extra_info["ratios"] = {
                name: statistics.median(
                    theirs / mine for theirs, mine in zip(runs, own, strict=True)
                )
                for name, runs in times.items()
            }
        return result

    return run
