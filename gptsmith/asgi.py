"""The ASGI application: static files first, then the limit on bodies, then Django."""

from pathlib import Path

import django
import django_htmx
from django.conf import settings
from servestatic import ServeStaticASGI

from gptsmith.server import static_files
from gptsmith.server.body_limit import limit_body
from gptsmith.server.handler import Handler

django.setup(set_prefix=False)
application = ServeStaticASGI(
    limit_body(Handler()), max_age=0, add_headers_function=static_files.add_headers
)
for folder in (Path(django_htmx.__file__).with_name("static"), *settings.STATICFILES_DIRS):
    application.add_files(str(folder), settings.STATIC_URL)
