"""A hundred simulated participants on the same cores as their server."""

import http.client
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from ibcore import agents, mnk
from ibcore_web import study
from tests.web.simulated import Participant, Server


class Timed:
    """A light client that pauses before each request, and times it."""

    def __init__(self, port, pause, times):
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._pause, self._times = pause, times

    def request(self, method, url, **body):
        time.sleep(random.expovariate(1 / self._pause))
        start = time.perf_counter()
        self._connection.request(
            method, "/" + url.split("/", 3)[3], json.dumps(body["json"]).encode()
        )
        response = self._connection.getresponse()
        text = response.read().decode()
        self._times.append(time.perf_counter() - start)
        return SimpleNamespace(
            status_code=response.status, text=text, json=lambda: json.loads(text)
        )


@pytest.mark.parametrize("pause", [1, 0.5])
def test_a_hundred_participants(race, tmp_path, pause):
    base, times = agents.pretrained(mnk.Game(9, 4, 4)), []
    for sd in (0, 0.7, 1.5, 30):
        agents.mutate(base, layer="stem", sd=sd, relative=True).save(tmp_path / f"{sd}.safetensors")
    (file := tmp_path / "study.toml").write_text(study.template("ranking", ["*.safetensors"]))

    def take_part(_):
        person = Participant(server, client=Timed(server.port, pause, times))
        page = person.go_to("ranking")
        for agent in ("Orange", "Green"):
            page = person.watch(page, agent, "Pink")
        person.go_to()

    with Server(file) as server, ThreadPoolExecutor(100) as people:
        title = f"100 participants, a step every {pause} s each"
        race.ours(title, lambda: list(people.map(take_part, range(100))), rounds=1, warm_up=False)
    slow = 1000 * np.percentile(times, 95)
    race.note(f"95% of {len(times):,} steps within", f"{slow:.0f} ms", "100 ms", slow <= 100)
