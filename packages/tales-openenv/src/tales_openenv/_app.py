"""OpenEnv's own server around our games, behind the checks that it lacks."""

import asyncio
from functools import partial

from fastapi import FastAPI
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from openenv.core.env_server import ConcurrencyConfig, HTTPEnvServer
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tales_hosting import EnginePool
from tales_openenv._environment import GameAction, GameEnvironment, GameObservation, GameState, Settings

# OpenEnv answers these with a new environment each time, which no limit counts and no step can follow.
_SESSIONLESS = ("/reset", "/step")
_USE_WEBSOCKET = "A game needs a session. Play it over the WebSocket at /ws, as OpenEnv's client does."


def build_app(
    settings: Settings,
    engines: EnginePool,
    trusted: TransportSecuritySettings,
    max_sessions: int,
    idle_timeout: float,
) -> ASGIApp:
    # The version is that of OpenEnv's HTTP API. FastAPI's pages of docs would load scripts from other hosts.
    app = FastAPI(title="TALES", version="1.0.0", docs_url=None, redoc_url=None)
    HTTPEnvServer(
        partial(GameEnvironment, settings, engines),
        GameAction,
        GameObservation,
        state_cls=GameState,
        env_name="tales",
        concurrency_config=ConcurrencyConfig(max_concurrent_envs=max_sessions, session_timeout=idle_timeout),
    ).register_routes(app)
    guard = TransportSecurityMiddleware(trusted)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else await guard.validate_request(HTTPConnection(scope))
        if scope["type"] == "websocket":
            if refusal:
                return await send({"type": "websocket.close"})
            receive = partial(_receive_or_hang_up, receive, send, idle_timeout)
        elif not refusal and scope.get("path") in _SESSIONLESS:
            refusal = JSONResponse({"detail": _USE_WEBSOCKET}, 400)
        return await (refusal or app)(scope, receive, send)

    return guarded


async def _receive_or_hang_up(receive: Receive, send: Send, seconds: float) -> Message:
    """OpenEnv's own time-out ends an idle session, but would keep its connection for ever."""
    try:
        async with asyncio.timeout(seconds):
            return await receive()
    except TimeoutError:
        await send({"type": "websocket.close", "code": 1000, "reason": f"Idle for {seconds:g} seconds."})
        return {"type": "websocket.disconnect", "code": 1000}
