"""Prints the gain from a second thread, and the share of a fit that only one thread works on.

While a thread waits it is made to sleep, so that it uses no processor time. The time for which the
second one sleeps is then serial work, uneven work, and waking up: an upper bound on the first.
"""

import os
import subprocess
import sys
import time
from functools import partial

from benchmarks import data, jobs

CASES = {
    "fit, uniform 200K x 64, k=256": (jobs.lloyd, partial(data.uniform, 200_000, 64), 256),
    "fit, clustered 50K x 768, k=500": (jobs.lloyd, partial(data.clustered, 50_000, 768, 200), 500),
    "fit, uniform 100K x 16, k=4096": (jobs.lloyd, partial(data.uniform, 100_000, 16), 4096),
    "fit, uniform 4M x 3, k=256": (jobs.lloyd, partial(data.uniform, 4 * 10**6, 3), 256),
    "defaults, clustered 1M x 32, k=100": (
        jobs.default_fit,
        partial(data.clustered, 10**6, 32, 100),
        100,
    ),
}


def prepare(name: str) -> jobs.Call:
    job, make, k = CASES[name]
    return job("auto", make(), k)


def serial_seconds(call: jobs.Call) -> float:
    wall, busy = time.perf_counter(), time.process_time()
    call()
    return 2 * (time.perf_counter() - wall) - (time.process_time() - busy)


def main() -> None:
    print("| job | 1 thread | gain with 2 | serial share |\n| --- | --: | --: | --: |")
    passive_waiting = {**os.environ, "OMP_WAIT_POLICY": "passive", "OMP_NUM_THREADS": "2"}
    for name in CASES:
        call = prepare(name)
        repeats = [[jobs.best_time(jobs.with_threads(call, t)) for t in (1, 2)] for _ in range(3)]
        one, two = map(min, zip(*repeats, strict=True))
        serial = float(
            subprocess.check_output([sys.executable, __file__, name], env=passive_waiting)
        )
        print(
            f"| {name} | {1000 * one:.0f} ms | {one / two:.2f}x | {serial / one:.1%} |", flush=True
        )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        fit = prepare(sys.argv[1])
        print(min(serial_seconds(fit) for _ in range(5)))
    else:
        main()
