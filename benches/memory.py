"""Peak memory, of a job in a process of its own."""

import subprocess
import sys
from pathlib import Path

_REPORT = "\nprint(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"


def note_peak(race, code, goal_gb, when=""):
    if Path("/proc/self/status").exists():
        peak = int(subprocess.check_output([sys.executable, "-c", code + _REPORT])) * 1024 / 1e9
        race.note(
            f"peak memory {when}".strip(), f"{peak:.2f} GB", f"{goal_gb:g} GB", peak < goal_gb
        )
