"""The study's routes.

All run on one thread with one connection, so nothing comes between a check and its write. Only the
playing of games is handed to another thread.
"""

import asyncio
import hmac
import ipaddress
import socket
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from typing import Annotated, Any, Literal, TypeVar

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, Field, JsonValue, RootModel, ValidationError

from ibcore import agents, mnk
from ibcore_web.study.abstraction_task import AbstractionTask
from ibcore_web.study.protocol import Protocol
from ibcore_web.study.ranking_task import MAX_GAMES, RankingTask
from ibcore_web.study.records import PRACTICE, RefusedError, opened
from ibcore_web.study.settings import Settings

MAX_REQUEST_BYTES = 2**18
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",  # a participant's link is their key
    "X-Content-Type-Options": "nosniff",
}
_MEDIA = {"js": "text/javascript", "css": "text/css", "html": "text/html"}

Body = TypeVar("Body", bound=BaseModel)
Count = Annotated[int, Field(ge=0, le=1000)]


class _Link(BaseModel):
    recruiter: Annotated[str, Field(max_length=200)] | None = None


class _Consent(_Link):
    nonce: Annotated[str, Field(min_length=16, max_length=100)]


class _Move(BaseModel):
    ply: Count
    square: Count


class _NewGame(BaseModel):
    number: Annotated[int, Field(ge=1, le=MAX_GAMES + 1)]
    agent: str
    opponent: str
    agent_first: bool


class _Review(BaseModel):
    number: Count
    answers: JsonValue


class _Event(BaseModel):
    """Something happened `age` seconds ago, after which this was on screen."""

    id: Annotated[str, Field(max_length=50)]
    age: Annotated[float, Field(ge=0, le=10**7)]
    kind: Literal[
        "open", "tab", "game", "step", "view", "groups", "hover", "scroll", "wait", "away"
    ]
    game: Count | None
    moves: Count
    shown: Annotated[list[str], Field(max_length=20)]
    groups: Count
    source: Annotated[str, Field(max_length=50)] | None = None
    """The window that it comes from."""


_Answer = RootModel[JsonValue]
_Events = RootModel[list[_Event]]


def serve(
    settings: Settings,
    game: mnk.Game | None = None,
    pool: Mapping[str, agents.Agent] | None = None,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    announce: Callable[[str], object] = print,
) -> None:
    """Run a study until Ctrl-C, and announce the link that invites participants.

    Answers are saved as they come, in `settings.database`. Serving the study again goes on from
    there.

    Args:
        settings: The study file, from `Settings.read`.
        game: The game of a Ranking Task.
        pool: The agents of a Ranking Task, by name.
        host: The address to listen on. By default only this computer can join. To let others in,
            the study file must have a consent text of your own.
        port: The port to listen on, or 0 for any that is free.
        announce: A function that is called with the invitation link once the study is ready.

    Example:
        >>> from pathlib import Path
        >>> from ibcore import agents, mnk
        >>> from ibcore_web import study
        >>> _ = Path("served.toml").write_text(study.template("ranking"))
        >>> settings = study.Settings.read("served.toml")
        >>> game = mnk.Game(9, 4, 4)
        >>> base = agents.pretrained(game)
        >>> pool = {"base": base, "mutant": agents.mutate(base, layer="stem", sd=1)}
        >>> settings.has_own_consent  # so it can run only on this computer
        False
        >>> study.serve(settings, game, pool)  # doctest: +SKIP
        http://127.0.0.1:8000/join/...
    """
    family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    if not (ipaddress.ip_address(address[0]).is_loopback or settings.has_own_consent):
        raise ValueError(f"write your own consent text in {settings.file} before others can join")
    with (
        socket.create_server(address[:2], family=family, backlog=2048) as listener,
        opened(settings.database, create=True) as records,
        ThreadPoolExecutor(2) as players,
    ):
        protocol: Protocol
        if settings.abstraction:
            protocol = AbstractionTask(settings, records)
        else:
            protocol = RankingTask(settings, records, mnk.require_game(game), pool or {})
        app = _application(protocol)
        if isinstance(protocol, RankingTask):
            _add_games(app, protocol, players)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        name = f"[{host}]" if ":" in host else host
        announce(f"http://{name}:{listener.getsockname()[1]}/join/{records.get('invitation')}")
        # An access log would hold participants' links and addresses.
        config = uvicorn.Config(
            app,
            log_level="warning",
            access_log=False,
            headers=list(_HEADERS.items()),
            timeout_keep_alive=30,
        )
        uvicorn.Server(config).run([listener])


def _application(protocol: Protocol) -> FastAPI:
    # A redirect would lose a proxy's prefix.
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    records = protocol.records
    files = {
        file.name: file.read_bytes()
        for file in (resources.files("ibcore_web") / "static").iterdir()
    }
    invitation = records.get("invitation").encode()

    def require_invitation(given: str) -> None:
        if not hmac.compare_digest(given.encode(), invitation):
            raise RefusedError("This link does not belong to the study.", 404)

    @app.exception_handler(RefusedError)
    async def refuse(request: Request, error: RefusedError) -> Response:
        return Response(str(error), error.status, media_type="text/plain")

    @app.get("/static/{name}")
    async def static(name: str) -> Response:
        if name not in files:
            raise RefusedError("There is no such file.", 404)
        return Response(files[name], media_type=_MEDIA[name.rpartition(".")[2]])

    @app.get("/join/{given}")
    async def front_door(given: str) -> Response:
        require_invitation(given)
        return await static("study.html")

    @app.get("/join/{given}/page")
    async def consent(given: str) -> Response:
        require_invitation(given)
        return JSONResponse(protocol.consent_page())

    @app.post("/join/{given}/check")
    async def check(given: str, request: Request) -> Response:
        require_invitation(given)
        body = await _read(request, _Link)
        return JSONResponse(protocol.checked_id(body.recruiter))

    @app.post("/join/{given}/consent")
    async def join(given: str, request: Request) -> Response:
        require_invitation(given)
        body = await _read(request, _Consent)
        return JSONResponse(protocol.enrol(body.nonce, body.recruiter))

    @app.get("/p/{token}")
    async def own_door(token: str) -> Response:
        records.find(token)
        return await static("study.html")

    @app.get("/p/{token}/page")
    async def page(token: str) -> Response:
        return JSONResponse(protocol.page(records.find(token)))

    @app.post("/p/{token}/answers/{page}")
    async def answer(token: str, page: str, request: Request) -> Response:
        body = await _read(request, _Answer)
        who = records.find(token)
        protocol.answer(who, page, body.root)
        return JSONResponse(protocol.page(who))

    @app.post("/p/{token}/drafts/{name}")
    async def draft(token: str, name: str, request: Request) -> Response:
        body = await _read(request, _Answer)
        protocol.keep_draft(records.find(token), name, body.root)
        return JSONResponse(None)

    return app


def _add_games(app: FastAPI, task: RankingTask, players: ThreadPoolExecutor) -> None:
    records = task.records

    async def aside(function: Callable, *arguments: Any) -> Any:
        return await asyncio.get_running_loop().run_in_executor(players, function, *arguments)

    @app.post("/p/{token}/events")
    async def log(token: str, request: Request) -> Response:
        body = await _read(request, _Events)
        task.log(records.find(token), body.root)
        return JSONResponse(None)

    @app.get("/p/{token}/games/{number}")
    async def game(token: str, number: Count) -> Response:
        if (record := records.record(records.find(token), number)) is None:
            raise RefusedError("There is no such game.", 404)
        return Response(record, media_type="application/json")

    @app.post("/p/{token}/practice")
    async def practise(token: str, request: Request) -> Response:
        move = await _read(request, _Move)
        who = records.find(token)
        if moves := task.practice_moves(who, move.ply, move.square):
            made = await aside(task.make_practice, who, moves)
            if task.practice_moves(who, move.ply, move.square):  # unless a twin request won
                records.put_game(who, *made)
        return await game(token, PRACTICE)

    @app.post("/p/{token}/games")
    async def start(token: str, request: Request) -> Response:
        new = await _read(request, _NewGame)
        who = records.find(token)
        wish = new.number, new.agent, new.opponent
        if task.is_new_game(who, *wish):
            made = await aside(task.make_game, who, *wish, new.agent_first)
            if task.is_new_game(who, *wish):  # unless a twin request won
                records.put_game(who, *made)
        return JSONResponse(task.page(who))

    @app.post("/p/{token}/reviews")
    async def review(token: str, request: Request) -> Response:
        body = await _read(request, _Review)
        who = records.find(token)
        task.review(who, body.number, body.answers)
        return JSONResponse(task.page(who))


async def _read(request: Request, model: type[Body]) -> Body:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            raise RefusedError("That is too long.", 413)
    try:
        return model.model_validate_json(body)
    except ValidationError:
        raise RefusedError("That request is malformed.") from None
