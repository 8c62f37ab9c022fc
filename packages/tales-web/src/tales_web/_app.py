"""The web application: the static page, and the JSON that it asks for. No request is held open."""

import mimetypes
from collections.abc import Callable
from pathlib import Path

from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tales.errors import TalesError
from tales.text import first_problem, plain
from tales_web._addresses import NoSuchGame
from tales_web._own_game import OutOfStep
from tales_web._requests import Command, Control, NewGame
from tales_web._service import Json, Service

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'self'; require-trusted-types-for 'script'"
    ),
    "referrer-policy": "same-origin",  # an address is the key to its game
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}
_STATUSES: dict[type[TalesError], int] = {NoSuchGame: 404, OutOfStep: 409}


class _Target(BaseModel):
    address: str = Field("", pattern=r"^[0-9a-f]{32}$")
    after: int | None = Field(None, ge=0)
    """How many steps the page has."""


def build_app(service: Service, trusted: TransportSecuritySettings) -> ASGIApp:
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text, which no browser runs
    game, command, control = "/api/games/{address}", Command.model_validate_json, Control.model_validate_json
    routes = [
        _route("GET", "/api/offer", lambda to, body: service.offer()),
        _route("PUT", game, lambda to, body: service.create(to.address, NewGame.model_validate_json(body))),
        _route("GET", game, lambda to, body: service.view(to.address, to.after)),
        _route("GET", f"{game}/commands", lambda to, body: service.valid_commands(to.address)),
        _route("POST", f"{game}/steps", lambda to, body: service.play(to.address, to.after, command(body))),
        _route(
            "POST", f"{game}/agent", lambda to, body: service.control(to.address, to.after, control(body))
        ),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return _guarded(Starlette(routes=routes), TransportSecurityMiddleware(trusted))


def _route(method: str, path: str, act: Callable[[_Target, bytes], Json]) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            target = _Target.model_validate({**request.query_params, **request.path_params})
            return JSONResponse(await run_in_threadpool(act, target, await request.body()))
        except ValidationError as error:
            return JSONResponse({"error": f"That request is not valid ({first_problem(error)})."}, 400)
        except TalesError as error:
            return JSONResponse({"error": plain(str(error))}, _STATUSES.get(type(error), 400))
        except (ClientDisconnect, ConnectionAbortedError):
            return Response(status_code=503)  # the page tries again

    return Route(path, endpoint, methods=[method])


def _guarded(app: ASGIApp, guard: TransportSecurityMiddleware) -> ASGIApp:
    """It answers only under its own names, and takes a POST only as JSON, which no foreign form can send."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "websocket":  # the page uses none
            return await send({"type": "websocket.close"})
        refusal = None
        if scope["type"] == "http":
            refusal = await guard.validate_request(Request(scope), is_post=scope["method"] == "POST")
        return await (refusal or app)(scope, receive, send_with_headers)

    return guarded
