"""A link's chat inside another site's page, where browsers withhold our cookies.

The frame's addresses begin /e/LINK/VISITOR, and that prefix stands in for the visitor's cookie.
Nothing under it is signed in, and it opens only the chat.
"""

import re

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import resolve, set_script_prefix
from django.utils.deprecation import MiddlewareMixin

from builder.gpts.models import Link
from runs.chat import visitors

PREFIX = re.compile(r"/e/([\w-]+)/([0-9a-f]{32})(?=/)", re.ASCII)
FRAMED = "frame-ancestors "


class EmbeddedChat(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> None:
        if not (found := PREFIX.match(request.path_info)):
            return
        link = Link.objects.open().exclude(origins="").filter(token=found[1]).first()
        request.path_info = request.path_info[found.end() :]
        match = resolve(request.path_info)
        is_chat = match.func.__module__.startswith("runs.chat.") or match.url_name == "picture"
        is_public = not getattr(match.func, "login_required", True)
        token = match.kwargs.get("token", found[1])
        if not (link and is_chat and is_public and token == link.token) or "oauth" in match.route:
            raise Http404
        request.COOKIES = {visitors.COOKIE: link.token + found[2]}
        # Whoever knows the address is the visitor, so no request can be forged.
        vars(request).update(_dont_enforce_csrf_checks=True, embedded=link)
        set_script_prefix(found[0])

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if link := getattr(request, "embedded", None):
            policy = response["Content-Security-Policy"]
            response["Content-Security-Policy"] = policy.replace(
                f"{FRAMED}'none'", FRAMED + link.origins
            )
            response.headers.pop("X-Frame-Options")
            response.cookies.clear()
        return response
