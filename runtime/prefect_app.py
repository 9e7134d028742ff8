"""The home's Prefect server: python -m stratafit.runtime.prefect_app --host HOST --port PORT

Whoever may create a deployment can make `serve` run code, so only the home's owner gets in.
"""

import argparse
import asyncio
import os
import random
from http import HTTPStatus

from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..spec.home import Home
from .password import LOCAL_NAMES, SERVER_VARIABLE, answering_at, password_of

TRIES = 60
LONGEST_WAIT = 1  # seconds


class RetryingWhenBusy:
    """SQLite turns away a reader that goes on to write after another has. Prefect answers 503 and
    leaves the retry to the caller, which a browser does not make."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        body = [await receive()]
        while body[-1].get("more_body"):
            body.append(await receive())
        for tried in range(1, TRIES + 1):
            if await self._is_answered(scope, [*body], receive, send, tried == TRIES):
                break
            await asyncio.sleep(random.uniform(0, min(0.01 * 2**tried, LONGEST_WAIT)))

    async def _is_answered(
        self, scope: Scope, body: list[Message], receive: Receive, send: Send, is_last: bool
    ) -> bool:
        is_busy = False

        async def replay() -> Message:
            return body.pop(0) if body else await receive()

        async def unless_busy(message: Message) -> None:
            nonlocal is_busy
            is_busy |= message.get("status") == HTTPStatus.SERVICE_UNAVAILABLE and not is_last
            if not is_busy:
                await send(message)

        try:
            await self.app({**scope}, replay, unless_busy)
        except Exception:  # Starlette raises it again once it has answered
            if not is_busy:
                raise
        return not is_busy


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--host", required=True)
    parser.add_argument("--port", required=True, type=int)
    parser.add_argument("--name", action="append", default=[], help="Another host name of it.")
    given, home = parser.parse_args(), Home()
    names = [*LOCAL_NAMES, *given.name]
    os.environ[SERVER_VARIABLE] = password_of(home)  # Prefect reads it on import
    import uvicorn
    from prefect.server.api.server import create_app

    # A web page may point its own host name at this machine, and so pass for our origin.
    app = TrustedHostMiddleware(RetryingWhenBusy(create_app(final=True)), names)
    with answering_at(home, [f"{name}:{given.port}" for name in names]):
        uvicorn.run(app, host=given.host, port=given.port, log_level="warning")


if __name__ == "__main__":
    main()
