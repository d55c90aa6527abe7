"""How browsers cache static files.

A page links up to a dozen stylesheets and draws nothing until it has them. So their addresses
carry a digest of their text, and browsers keep them. Scripts import each other by plain addresses,
and are checked at each load.
"""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from django.contrib.staticfiles import finders
from django.contrib.staticfiles.storage import StaticFilesStorage

# Not for ever: while servers are upgraded one by one, an old one may answer a new address.
STYLESHEET_SECONDS = 3600


class VersionedStaticFiles(StaticFilesStorage):
    """The storage behind `{% static %}`."""

    def url(self, name: str | None) -> str:
        url = super().url(name)
        if name and name.endswith(".css"):
            return f"{url}?v={_digest(name)}"
        return url


def add_headers(headers: Any, path: str, url: str) -> None:
    """Sets the headers of one static file, for ServeStatic."""
    headers["X-Content-Type-Options"] = "nosniff"
    if path.endswith(".css"):
        headers["Cache-Control"] = f"max-age={STYLESHEET_SECONDS}, public"


@cache
def _digest(name: str) -> str:
    path = finders.find(name)
    if not isinstance(path, str):
        raise FileNotFoundError(f"There is no static file {name}.")
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:12]
