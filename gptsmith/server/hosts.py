"""The check of the Host header, which pages must pass and programs need not.

A container or a probe knows this server by a name of its own, such as `web`. The check guards
cookies and links, and the API and /healthz have neither. Such a name is still not an allowed host,
so `request.get_host()` refuses it, and no address can be built from it.
"""

from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponsePermanentRedirect
from django.http.request import split_domain_port
from django.middleware.common import CommonMiddleware

from gptsmith.server.paths import HEALTH, is_api


class HostCheck(CommonMiddleware):
    """Refuses a page that is asked for by an unknown name."""

    def process_request(self, request: HttpRequest) -> HttpResponsePermanentRedirect | None:
        if request.path == HEALTH:
            return None
        if not is_api(request.path):
            return super().process_request(request)
        if _should_use_https(request):
            return HttpResponsePermanentRedirect(settings.PUBLIC_URL + request.get_full_path())
        return None


def _should_use_https(request: HttpRequest) -> bool:
    """Whether this is plain HTTP to the public name, which alone has a certificate."""
    if request.is_secure() or not settings.SECURE_SSL_REDIRECT:
        return False
    name, _port = split_domain_port(request.META.get("HTTP_HOST", ""))
    return name.strip("[]") == urlsplit(settings.PUBLIC_URL).hostname
