"""The root of the site's addresses, and its error pages."""

from django.urls import include, path

from gptsmith import views
from gptsmith.server import health

urlpatterns = [
    path("healthz", health.report),
    path("", include("runs.api.urls")),
    path("", include("runs.chat.urls")),
    path("", include("builder.accounts.urls")),
    path("", include("builder.providers.urls")),
    path("", include("builder.functions.urls")),
    path("", include("builder.knowledge.urls")),
    path("", include("builder.gpts.site_urls")),
    path("", include("builder.gpts.urls")),
    path("", include("builder.collections.urls")),
    path("", include("runs.insights.urls")),
    path("", include("runs.checks.urls")),
]

handler400 = views.bad_request
handler403 = views.forbidden
handler404 = views.not_found
handler500 = views.server_error
