"""The quick gate of `.ci/run`: counted work, quality, and time over that of a yardstick.

`python -m benches.gate --record` writes `gate.json` anew, after a change that is meant to move it.
Counts repeat exactly on one machine and nearly so on others. Ratios are of processor time on one
thread, so a busy machine hardly moves them; the margin is for other processors.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benches import workloads, yardsticks

RECORD = Path(__file__).with_name("gate.json")
MORE_WORK, MORE_LOSS, SLOWER = 1.25, 2e-3, 3
ATTEMPTS = 4


def plain_sweep():
    yardsticks.plain_ib_sweep(workloads.meanings(120), workloads.BETAS)


def plain_rollouts():
    yardsticks.plain_rollout_values(np.zeros((1, 36), np.int8), 20_000, 0)


def seconds(job):
    start = time.process_time()
    job()
    return time.process_time() - start


def measure(name, recorded=None):
    """Return a workload's figures. Its time is measured again for as long as it looks too slow."""
    job = workloads.WORKLOADS[name]()
    yardstick = plain_sweep if name == "soft_sweep" else plain_rollouts
    figures, ours, theirs = {key: float(value) for key, value in job().items()}, [], []
    yardstick()
    for _ in range(ATTEMPTS):
        theirs.append(seconds(yardstick))
        ours.append(seconds(job))
        figures["time"] = min(ours) / min(theirs)
        if recorded and not faults(figures, recorded):
            break
    return figures


def faults(figures, recorded):
    limits = {
        "work": lambda w: MORE_WORK * w,
        "loss": lambda x: x + MORE_LOSS,
        "time": lambda t: SLOWER * t,
    }
    return [key for key, value in recorded.items() if not figures[key] <= limits[key](value)]


def main(*arguments):
    if arguments == ("--record",):
        measured = {name: measure(name) for name in workloads.WORKLOADS}
        rounded = {
            name: {k: float(f"{v:.6g}") for k, v in one.items()} for name, one in measured.items()
        }
        RECORD.write_text(json.dumps(rounded, indent=2) + "\n")
        return 0
    record, failed = json.loads(RECORD.read_text()), False
    for name in arguments or workloads.WORKLOADS:
        figures = measure(name, record[name])
        found = faults(figures, record[name])
        shown = "  ".join(
            f"{key} {figures[key]:.4g} ({was:.4g})" for key, was in record[name].items()
        )
        print(f"{name:16}{'WORSE ' + ', '.join(found) if found else 'ok':18}{shown}", flush=True)
        failed |= bool(found)
    return int(failed)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main(*sys.argv[1:]))
