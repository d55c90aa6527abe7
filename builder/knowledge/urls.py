"""The addresses of Settings → Search."""

from django.urls import path

from builder.knowledge import views

urlpatterns = [
    path("settings/search", views.search_settings, name="search_settings"),
    path("settings/search/retry", views.retry, name="retry_indexing"),
]
