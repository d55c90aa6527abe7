"""The ASGI application: static files first, then CORS, the limit on bodies, and Django."""

from pathlib import Path

import django
import django_htmx
from django.conf import settings
from servestatic import ServeStaticASGI

from gptsmith.server import static_files
from gptsmith.server.body_limit import limit_body
from gptsmith.server.cors import allow_any_origin
from gptsmith.server.handler import Handler

django.setup(set_prefix=False)
application = ServeStaticASGI(
    allow_any_origin(limit_body(Handler())),
    max_age=0,
    add_headers_function=static_files.add_headers,
)
for folder in (Path(django_htmx.__file__).with_name("static"), *settings.STATICFILES_DIRS):
    application.add_files(str(folder), settings.STATIC_URL)
