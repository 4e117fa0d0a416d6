"""Counts the instructions that workloads execute, under Valgrind.

Unlike a time, the count is the same from run to run, however busy the machine is. Valgrind shows
every x86-64 program the same AVX2 processor, so neither the count nor the rounding of a result
depends on the machine's own.
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Valgrind is very slow at fused multiply-adds, so every library is asked to do without them.
LIBRARY = ROOT / "build" / "counted" / "lib"
_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "OPENBLAS_NUM_THREADS": "1",  # or its idle threads spin
    "OPENBLAS_CORETYPE": "Sandybridge",
    # Numba compiles outside Valgrind, where that is quick, and finds its cache again inside.
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+bmi,+bmi2,+lzcnt,+popcnt,-fma",
}


def can_count():
    return platform.machine() == "x86_64" and shutil.which("valgrind") is not None


def _build():
    command = [sys.executable, "setup.py", "--quiet", "build"]
    command += ["--build-base", LIBRARY.parent, "--build-lib", LIBRARY]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"IBCORE_UNFUSED": "1"}, check=True)


def count(names):
    """Return each workload's own figures, and the instructions of its second run."""
    _build()
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | _ENVIRONMENT
        environment |= {"NUMBA_CACHE_DIR": folder, "PYTHONPATH": str(ROOT)}
        code = f"from benches.instructions import serve; serve({folder!r}, {names!r})"
        command = [sys.executable, "-c", code]
        options = {"env": environment, "cwd": LIBRARY, "check": True}
        subprocess.run(command, **options)
        valgrind = ["valgrind", "--quiet", "--tool=cachegrind", "--cache-sim=no"]
        valgrind += [f"--cachegrind-out-file={folder}/%p.out", f"--log-file={folder}/log"]
        subprocess.run([*valgrind, *command], **options)
        return {name: _figures(folder, name) for name in names}


def serve(folder, names):
    """Fork twice for each workload: a child's count goes on from its parent's, so one idles."""
    from benches.workloads import WORKLOADS

    assert Path(sys.modules["ibcore"].__file__).is_relative_to(LIBRARY)
    for name in names:
        job = WORKLOADS[name]()
        Path(folder, f"{name}.json").write_text(json.dumps(job(), default=float))
        for role, work in (("idle", lambda: None), ("run", job)):
            if (child := os.fork()) == 0:
                work()
                os._exit(0)
            if os.waitpid(child, 0)[1]:
                raise RuntimeError(f"the workload {name} failed")
            Path(folder, f"{name}.{role}").write_text(str(child))


def _figures(folder, name):
    figures = json.loads(Path(folder, f"{name}.json").read_text())
    return figures | {"instructions": _total(folder, name, "run") - _total(folder, name, "idle")}


def _total(folder, name, role):
    child = Path(folder, f"{name}.{role}").read_text()
    report = Path(folder, f"{child}.out").read_text()
    return int(re.search(r"^summary: (\d+)", report, re.MULTILINE)[1])
