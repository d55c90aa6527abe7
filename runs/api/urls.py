"""The API under /v1, and the pages about it."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, re_path
from django.views.decorators.csrf import csrf_exempt

from runs.api import views
from runs.api.app import api
from runs.api.errors import ApiError


@csrf_exempt
@login_not_required
def unknown_endpoint(request: HttpRequest) -> HttpResponse:
    message = f"This API has no {request.method} {request.path[:200]}."
    return ApiError(message, status=404).response


routes, name, namespace = api.urls
# A key stands in for signing in.
for route in routes:
    assert isinstance(route, URLPattern)
    route.callback = login_not_required(route.callback)

urlpatterns = [
    path("v1/", (routes, name, namespace)),
    re_path("^v1(?:/|$)", unknown_endpoint),
    path("settings/keys", views.keys, name="keys"),
    path("settings/keys/<int:pk>/revoke", views.revoke, name="revoke_key"),
    path("gpts/<pk>/api", views.tab, name="api_tab"),
]
