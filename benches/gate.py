"""The quick gate of `.ci/run`: counted work, quality, and time over that of a yardstick.

`python -m benches.gate --record` writes `gate.json` anew, after a change that is meant to move it.
Counts repeat exactly on one machine and nearly so on others. Ratios are of processor time on one
thread, so a busy machine hardly moves them; the margin is for other processors. The yardsticks gain
little from vectors, so it widens where those are narrower than the record's.
"""

import json
import sys
import time
from pathlib import Path

import llvmlite.binding
import numpy as np
from threadpoolctl import threadpool_limits

from benches import workloads, yardsticks

RECORD = Path(__file__).with_name("gate.json")
MORE_WORK, MORE_LOSS, SLOWER = 1.25, 2e-3, 4
ATTEMPTS = 4


def plain_sweep():
    yardsticks.plain_ib_sweep(workloads.meanings(120), workloads.BETAS)


def plain_rollouts():
    yardsticks.plain_rollout_values(np.zeros((1, 36), np.int8), 20_000, 0)


def vector_bits():
    features = llvmlite.binding.get_host_cpu_features()
    return 512 if features.get("avx512bw") else 256 if features.get("avx2") else 128


def seconds(job):
    start = time.process_time()
    job()
    return time.process_time() - start


def limits_of(name):
    """Return the most that each of a workload's figures may be."""
    record = json.loads(RECORD.read_text())
    slower = SLOWER * max(1, record["vector_bits"] / vector_bits())
    limit = {
        "work": lambda work: MORE_WORK * work,
        "loss": lambda loss: loss + MORE_LOSS,
        "time": lambda ratio: slower * ratio,
    }
    return {key: limit[key](value) for key, value in record[name].items()}


def faults(figures, limits):
    return [key for key, limit in limits.items() if not figures[key] <= limit]


def measure(name, enough=0):
    """Return a workload's figures. Its time is measured again until it is low enough."""
    job = workloads.WORKLOADS[name]()
    yardstick = plain_sweep if name == "soft_sweep" else plain_rollouts
    figures, ours, theirs = job(), [], []
    yardstick()
    for _ in range(ATTEMPTS):
        theirs.append(seconds(yardstick))
        ours.append(seconds(job))
        figures["time"] = min(ours) / min(theirs)
        if figures["time"] <= enough:
            break
    return {key: float(f"{value:.6g}") for key, value in figures.items()}


def main(*arguments):
    if arguments == ("--record",):
        record = {name: measure(name) for name in workloads.WORKLOADS}
        RECORD.write_text(json.dumps({"vector_bits": vector_bits()} | record, indent=2) + "\n")
        return 0
    failed = False
    for name in arguments or workloads.WORKLOADS:
        limits = limits_of(name)
        figures = measure(name, limits["time"])
        found = faults(figures, limits)
        shown = "  ".join(f"{key} {figures[key]:.5g} (limit {limits[key]:.5g})" for key in limits)
        print(f"{name:16}{'WORSE ' + ', '.join(found) if found else 'ok':18}{shown}", flush=True)
        failed |= bool(found)
    return int(failed)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main(*sys.argv[1:]))
