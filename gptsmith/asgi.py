"""The ASGI application: static files first, then the limit on bodies, then Django."""

from pathlib import Path
from typing import Any

import django
import django_htmx
from django.conf import settings
from servestatic import ServeStaticASGI

from gptsmith.server.body_limit import limit_body
from gptsmith.server.handler import Handler


def _forbid_sniffing(headers: Any, path: str, url: str) -> None:
    headers["X-Content-Type-Options"] = "nosniff"


django.setup(set_prefix=False)
application = ServeStaticASGI(
    limit_body(Handler()), max_age=0, add_headers_function=_forbid_sniffing
)
for folder in (Path(django_htmx.__file__).with_name("static"), *settings.STATICFILES_DIRS):
    application.add_files(str(folder), settings.STATIC_URL)
