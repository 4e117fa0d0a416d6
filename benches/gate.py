"""The quick gate of `.ci/run`: counted work, quality, and executed instructions. It has no clock.

`python -m benches.gate --record` writes `gate.json` anew, after a change that is meant to move it.
"""

import json
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from benches import instructions, workloads

RECORD = Path(__file__).with_name("gate.json")
MORE_WORK = 1.25  # the margin is for other versions of the compilers and libraries
MORE_LOSS = 2e-3


def limits_of(name):
    """Return the most that each of a workload's figures may be."""
    record = json.loads(RECORD.read_text())[name]
    return {
        key: value + MORE_LOSS if key == "loss" else value * MORE_WORK
        for key, value in record.items()
    }


def faults(figures, limits):
    return [key for key, value in figures.items() if not value <= limits[key]]


def measure(names):
    """Return each workload's figures."""
    if instructions.can_count():
        measured = instructions.count(names)
    else:
        print("Instructions are not counted: that needs valgrind, on x86-64.")
        measured = {name: workloads.WORKLOADS[name]()() for name in names}
    return {
        name: {key: float(f"{value:.6g}") for key, value in figures.items()}
        for name, figures in measured.items()
    }


def main(*arguments):
    if arguments == ("--record",):
        if not instructions.can_count():
            sys.exit("Recording needs valgrind, on x86-64.")
        RECORD.write_text(json.dumps(measure(list(workloads.WORKLOADS)), indent=2) + "\n")
        return 0
    failed = False
    for name, figures in measure(list(arguments or workloads.WORKLOADS)).items():
        limits = limits_of(name)
        found = faults(figures, limits)
        shown = "  ".join(f"{key} {figures[key]:.5g} (limit {limits[key]:.5g})" for key in figures)
        print(f"{name:16}{'WORSE ' + ', '.join(found) if found else 'ok':22}{shown}")
        failed |= bool(found)
    return int(failed)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main(*sys.argv[1:]))
