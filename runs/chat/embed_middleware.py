"""A link's chat inside another site's page, where browsers withhold our cookies.

The frame's addresses begin /e/LINK/VISITOR, and that prefix stands in for the visitor's cookie.
Nothing under it is signed in, and it opens only views that are marked `@embeddable`.
"""

import re

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import resolve, set_script_prefix
from django.utils.deprecation import MiddlewareMixin

from builder.gpts.queries import open_link_at
from runs.chat import visitors

PREFIX = re.compile(r"/e/(?P<token>[\w-]+)/(?P<visitor>[0-9a-f]{32})(?=/)", re.ASCII)


class EmbeddedChat(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> None:
        prefix = PREFIX.match(request.path_info)
        if not prefix:
            return
        link = open_link_at(prefix["token"])
        request.path_info = request.path_info[prefix.end() :]
        match = resolve(request.path_info)
        if not (link and link.origins and getattr(match.func, "is_embeddable", False)):
            raise Http404
        if match.kwargs.get("token", link.token) != link.token:
            raise Http404
        request.COOKIES = {visitors.COOKIE: link.token + prefix["visitor"]}
        # Whoever knows the address is the visitor, so no request can be forged.
        vars(request).update(_dont_enforce_csrf_checks=True, embedded=link)
        set_script_prefix(prefix[0])

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        link = getattr(request, "embedded", None)
        if link:
            policy = response["Content-Security-Policy"]
            response["Content-Security-Policy"] = policy.replace(
                "frame-ancestors 'none'", f"frame-ancestors {link.origins}"
            )
            response.headers.pop("X-Frame-Options")
            response.cookies.clear()
        return response
