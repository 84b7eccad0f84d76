"""Repeat a request that met a busy database.

When two requests write to SQLite at once, Prefect rolls one back and answers 503. Its Python client then tries
again, but a person who starts a run from its UI would be shown an error.
"""

import asyncio

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

PAUSES = (0.05, 0.2, 0.5, 1.0)


def retrying(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        body = await Request(scope, receive).body()

        async def was_busy(may_refuse: bool) -> bool:
            unread, busy = [{"type": "http.request", "body": body}], False

            async def replay() -> Message:
                return unread.pop() if unread else await receive()

            async def forward(message: Message) -> None:
                nonlocal busy
                busy = busy or (message.get("status") == 503 and not may_refuse)
                if not busy:
                    await send(message)

            try:
                await app(dict(scope), replay, forward)
            except Exception:
                # Starlette raises the error again once it has answered.
                if not busy:
                    raise
            return busy

        for pause in PAUSES:
            if not await was_busy(may_refuse=False):
                return
            await asyncio.sleep(pause)
        await was_busy(may_refuse=True)

    return serve
