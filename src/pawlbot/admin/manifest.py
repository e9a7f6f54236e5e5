"""What Pawl's GitHub App asks for, and GitHub's manifest flow, which creates it.

A page on loopback hands the manifest to GitHub, which sends the browser back with a code.
"""

import asyncio
import html
import json
import secrets
from collections.abc import Callable
from typing import Any

from aiohttp import web

from pawlbot.errors import PawlError

REVIEW_EVENTS = ("pull_request_review", "pull_request_review_comment")  # without them, the sweep finds their commands
APP_EVENTS = ("check_run", "issue_comment", "merge_group", "pull_request", "push", "workflow_run", *REVIEW_EVENTS)
CODE_LIFETIME_SECONDS = 3600

_FORM = """<!doctype html><meta charset="utf-8"><title>Create Pawl's GitHub App</title>
<form method="post" action="{action}">
<input type="hidden" name="manifest" value="{manifest}">
<p>GitHub will show the App's name and permissions before it creates anything.</p>
<button autofocus>Continue to GitHub</button>
</form>"""


def app_permissions(*, baseline_pull_request: bool, history: bool) -> dict[str, str]:
    """The least that the bot can work with. Only those two write contents, and only the history opens issues."""
    return {
        "actions": "write",
        "checks": "write",
        "contents": "write" if baseline_pull_request or history else "read",
        "issues": "write" if history else "read",
        "merge_queues": "read",
        "metadata": "read",
        "pull_requests": "write",
    }


def app_manifest(name: str, homepage: str, webhook_url: str, permissions: dict[str, str]) -> dict[str, Any]:
    return {
        "name": name,
        "url": homepage,
        "hook_attributes": {"url": webhook_url},
        "public": False,
        "default_permissions": permissions,
        "default_events": list(APP_EVENTS),
    }


async def obtain_code(form_url: str, manifest: dict[str, Any], port: int, announce: Callable[[str], None]) -> str:
    """Serve the page, `announce` its address, and return the code once the maintainer has created the App."""
    state = secrets.token_urlsafe()
    code: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    async def start(request: web.Request) -> web.Response:
        completed = json.dumps(manifest | {"redirect_url": f"{request.url.origin()}/created"})
        page = _FORM.format(action=html.escape(f"{form_url}?state={state}"), manifest=html.escape(completed))
        return web.Response(text=page, content_type="text/html")

    async def created(request: web.Request) -> web.Response:
        expected = secrets.compare_digest(request.query.get("state", "").encode(), state.encode())
        if not expected or not request.query.get("code") or code.done():
            raise web.HTTPBadRequest(text="This is not the answer that `pawl setup` is waiting for.")
        code.set_result(request.query["code"])
        return web.Response(text="The App is created. Go back to the terminal for the next step.")

    app = web.Application()
    app.add_routes([web.get(f"/{state}", start), web.get("/created", created)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await _listen(runner, port)
        announce(f"http://127.0.0.1:{runner.addresses[0][1]}/{state}")
        return await asyncio.wait_for(code, CODE_LIFETIME_SECONDS)
    except TimeoutError:
        raise PawlError("No App was created within an hour. Run `pawl setup` again.") from None
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, port: int) -> None:
    try:
        await web.TCPSite(runner, "127.0.0.1", port).start()
    except OSError as error:
        raise PawlError(f"Cannot listen on port {port}: it is in use, or not allowed. Change --port.") from error
