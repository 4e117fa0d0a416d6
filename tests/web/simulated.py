"""A study server in a process of its own, and simulated participants who use its routes."""

import secrets
import subprocess
import sys

import httpx


class Server:
    def __init__(self, file):
        self.file, self.port = file, 0
        self._clients = []
        self.start()

    def start(self):
        command = [sys.executable, "-m", "ibcore_cli", "study", "serve", self.file]
        self._process = subprocess.Popen([*command, f"--port={self.port}"], stdout=subprocess.PIPE)
        with self._process.stdout as output:
            self.invitation = output.readline().decode().strip()
        self.pid = self._process.pid
        self.root = self.invitation.partition("/join")[0]
        self.port = int(self.root.rpartition(":")[2])

    def kill(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        for client in self._clients:
            client.close()

    def new_client(self):
        """Return a client that is closed with the server."""
        self._clients.append(httpx.Client(trust_env=False, verify=False, timeout=30))
        return self._clients[-1]


def answers_to(questions, text="Fine."):
    def answer(question):
        if question["options"]:
            right = {"Triangle", "The most value"} & set(question["options"])
            return min(right or question["options"])
        return 2 if question["points"] else text

    return {question["id"]: answer(question) for question in questions}


def event(game, moves, shown=(), kind="step"):
    state = {"game": game, "moves": moves, "shown": shown, "groups": 3}
    return {"id": secrets.token_hex(8), "age": 0, "kind": kind} | state


class Participant:
    """`seen` is all that the server has sent them."""

    def __init__(self, server, recruiter=None, client=None):
        self.client = client or server.new_client()
        self.seen = []
        self.link = server.invitation
        self.consent = {"nonce": secrets.token_hex(16), "recruiter": recruiter}
        self.link = f"{server.root}/p/{self.call('consent', self.consent)}"

    def call(self, path, body=None, status=200):
        method = "GET" if body is None else "POST"
        response = self.client.request(method, f"{self.link}/{path}", json=body)
        assert response.status_code == status, response.text
        self.seen.append(response.text)
        return response.json() if status == 200 else response.text

    def go_to(self, last="done"):
        """Answer pages until one with this id or kind."""
        page = self.call("page")
        while last not in (page["kind"], page.get("id")):
            page = self.call(f"answers/{page['id']}", self._answer(page))
        return page

    def watch(self, page, agent, opponent, text="Fine."):
        """Step through a new game, and review it."""
        number = len(page["games"]) + 1
        self.call(
            "games", {"number": number, "agent": agent, "opponent": opponent, "agent_first": True}
        )
        for moves in range(1 + len(self.call(f"games/{number}")["moves"])):
            self.call("events", [event(number, moves, page["explanations"][:1])])
        return self.call(
            "reviews", {"number": number, "answers": answers_to(page["questions"], text)}
        )

    def _answer(self, page):
        match page["kind"]:
            case "form":
                return answers_to(page["questions"])
            case "tutorial":
                record = page["record"]
                while not record["finished"]:
                    square = record["legal"][0]
                    record = self.call("practice", {"ply": len(record["moves"]), "square": square})
            case "ranking":
                return list(page["jerseys"])
            case "ranks":  # as an ideal reader of the map
                shown = page["scenario"]
                sizes = [abs(shown["values"][shown["labels"][state]]) for state in shown["ranked"]]
                return [1 + sum(other > size for other in sizes) for size in sizes]
            case "path":
                rows, columns = len(route := page["scenario"]["route"]), len(route[0])
                return [[0, c] for c in range(columns)] + [[r, columns - 1] for r in range(1, rows)]
        return True
