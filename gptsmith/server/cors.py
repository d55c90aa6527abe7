"""Lets a page of any site call the API.

The API is guarded by its key alone, so a page can do only what the key that it holds allows.
Credentials are never allowed. This wraps the limit on bodies, whose refusals a page must read too.
"""

from typing import Any

from starlette.middleware.cors import CORSMiddleware

from gptsmith.server.body_limit import Application
from gptsmith.server.paths import is_api

# The longest that Chromium remembers a preflight.
PREFLIGHT_SECONDS = 7200


def allow_any_origin(application: Application) -> Application:
    """Wraps an application to give CORS under /v1, and nowhere else."""
    with_cors = CORSMiddleware(
        application,
        allow_origins=["*"],
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["*"],
        allow_private_network=True,
        max_age=PREFLIGHT_SECONDS,
    )

    async def route(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if is_api(scope["path"]):
            await with_cors(scope, receive, send)
        else:
            await application(scope, receive, send)

    return route
