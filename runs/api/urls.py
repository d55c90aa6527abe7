from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, re_path
from django.views.decorators.csrf import csrf_exempt

from runs.api import pages
from runs.api.errors import Refused
from runs.api.site import api


@csrf_exempt
@login_not_required
def unknown(request: HttpRequest) -> HttpResponse:
    return Refused(f"This API has no {request.method} {request.path[:200]}.", None, 404).response


routes, name, namespace = api.urls
# A key stands in for signing in.
for route in routes:
    assert isinstance(route, URLPattern)
    route.callback = login_not_required(route.callback)

urlpatterns = [
    path("v1/", (routes, name, namespace)),
    re_path("^v1(?:/|$)", unknown),
    path("settings/keys", pages.keys, name="keys"),
    path("settings/keys/<int:pk>/revoke", pages.revoke, name="revoke_key"),
    path("gpts/<pk>/api", pages.tab, name="api_tab"),
]
