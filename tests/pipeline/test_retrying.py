import asyncio

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from secondline.pipeline.programs import retrying


@pytest.mark.parametrize(("refusals", "status", "tries"), [(0, 200, 1), (2, 200, 3), (9, 503, 5)])
def test_a_request_is_repeated_with_its_body_while_the_database_is_busy(refusals, status, tries, monkeypatch):
    monkeypatch.setattr(retrying, "PAUSES", (0,) * 4)
    bodies = []

    async def write(request):
        bodies.append(await request.body())
        if len(bodies) <= refusals:
            raise OSError("database is locked")
        return Response(b"written")

    handlers = {Exception: lambda *_: Response(status_code=503)}
    app = retrying.retrying(Starlette(routes=[Route("/", write, methods=["POST"])], exception_handlers=handlers))
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app, raise_app_exceptions=False))
    assert asyncio.run(client.post("http://127.0.0.1/", content=b"run")).status_code == status
    assert bodies == [b"run"] * tries
