"""Compares the working tree with a revision: `python -m benches.compare REVISION [WORKLOAD...]`.

Both are built alike. A round starts a fresh process for each, since memory layout alone moves times
by some percent, and they take turns at each workload. A slowdown counts if its one-sided 99.5%
bound over the rounds is above the tolerance, and is so again in fresh rounds.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from scipy.special import stdtrit

ROOT = Path(__file__).parents[1]
BUILDS = ROOT / "build" / "compare"
ROUNDS, TURNS = 6, 3
TOLERANCE, MORE_LOSS = 1.03, 1e-5


def git(*arguments):
    return subprocess.check_output(["git", "-C", ROOT, *arguments])


def built(revision=None):
    """Return a folder with a revision, or else the working tree, compiled in place."""
    if revision:
        key = git("rev-parse", "--verify", f"{revision}^{{commit}}").decode().strip()
    else:
        listed = git("ls-files", "-z", "--cached", "--others", "--exclude-standard").decode()
        files = [name for name in listed.split("\0") if (ROOT / name).is_file()]
        contents = b"".join(name.encode() + (ROOT / name).read_bytes() for name in files)
        key = f"tree-{hashlib.sha256(contents).hexdigest()[:16]}"
    folder = BUILDS / key
    if not (folder / "built").exists():
        for stale in [folder, *BUILDS.glob("tree-*")][: 1 if revision else None]:
            shutil.rmtree(stale, ignore_errors=True)
        folder.mkdir(parents=True)
        archive = (
            git("archive", key)
            if revision
            else subprocess.check_output(["tar", "-c", *files], cwd=ROOT)
        )
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        print(f"Building {revision or 'the working tree'}", file=sys.stderr)
        command = [sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        (folder / "built").touch()
    return folder


def serve():
    """Run each workload whose name comes in, with the library in the current folder."""
    from benches.workloads import WORKLOADS  # this tree's, for both sides

    assert Path(sys.modules["ibcore"].__file__).resolve().is_relative_to(Path.cwd())
    jobs = {}
    for name in map(str.strip, sys.stdin):
        try:
            if name not in jobs:
                jobs[name] = WORKLOADS[name]()
                jobs[name]()
        except AttributeError:  # the revision lacks this feature
            print("null", flush=True)
            continue
        start = time.process_time()
        loss = float(jobs[name]().get("loss", 0))
        print(json.dumps([time.process_time() - start, loss]), flush=True)


def one_round(folders, names):
    """Return each workload's (side, seconds and loss), or None where the base cannot run it."""
    # The library is imported from its folder, before the path leads to this tree's benchmarks.
    code = "import sys, ibcore, ibcore_ext; sys.path.insert(0, sys.argv[1]); "
    code += "from benches.compare import serve; serve()"
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    with ExitStack() as stack:
        sides = [
            stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-c", code, ROOT], cwd=folder, env=environment, **options
                )
            )
            for folder in folders
        ]

        def ask(side, name):
            print(name, file=sides[side].stdin, flush=True)
            return json.loads(sides[side].stdout.readline())

        results = {}
        for name in names:
            replies = [], []
            for turn in range(TURNS):
                for side in (0, 1) if turn % 2 else (1, 0):
                    replies[side].append(ask(side, name))
            if None in replies[1]:
                raise RuntimeError(f"the working tree cannot run {name}")
            results[name] = None if None in replies[0] else np.min(replies, axis=1)
        return results


def judge(rounds):
    """Return the ratio of times, its noise as a factor, and the fault if there is one."""
    logs = np.log(rounds[:, 1, 0] / rounds[:, 0, 0])
    noise = stdtrit(len(logs) - 1, 0.995) * logs.std(ddof=1) / np.sqrt(len(logs))
    is_worse = not rounds[:, 1, 1].mean() <= rounds[:, 0, 1].mean() + MORE_LOSS
    is_slower = logs.mean() - noise > np.log(TOLERANCE)
    fault = "WORSE SOLUTION" if is_worse else "SLOWER" if is_slower else ""
    return np.exp(logs.mean()), np.exp(noise), fault


def verdicts(folders, names):
    rounds = [one_round(folders, names) for _ in range(ROUNDS)]
    runnable = [name for name in names if rounds[0][name] is not None]
    return {name: judge(np.array([one[name] for one in rounds])) for name in runnable}


def main(revision, *names):
    from benches.workloads import WORKLOADS

    folders, names = (built(revision), built()), names or list(WORKLOADS)
    found = verdicts(folders, names)
    if suspects := [name for name, verdict in found.items() if verdict[2] == "SLOWER"]:
        found |= verdicts(folders, suspects)
    print(f"{'':16}time, over that of {revision}")
    for name in names:
        ratio, noise, fault = found.get(name, (None, None, ""))
        print(f"{name:16}{f'{ratio:.2f} ± {noise - 1:.0%}' if ratio else 'new':14}{fault}")
    return int(any(fault for _, _, fault in found.values()))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
