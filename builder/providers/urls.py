"""The addresses of the models' pages in Settings."""

from django.urls import path

from builder.providers import connection_views, views

urlpatterns = [
    path("settings/models", views.overview, name="models"),
    path("settings/models/fallback", views.choose_fallback, name="choose_fallback"),
    path("settings/models/<int:pk>/test", views.test_model, name="test_model"),
    path("settings/models/<int:pk>/size", views.change_model, name="change_model"),
    path("settings/models/<int:pk>/name", views.rename_model, name="rename_model"),
    path("settings/models/<int:pk>/default", views.make_default, name="make_default"),
    path("settings/models/<int:pk>/remove", views.remove_model, name="remove_model"),
    path("settings/connections/new", connection_views.connection, name="add_connection"),
    path("settings/connections/<int:pk>", connection_views.connection, name="connection"),
    path(
        "settings/connections/<int:pk>/remove",
        connection_views.remove_connection,
        name="remove_connection",
    ),
    path("settings/downloads/<name>", views.download, name="download"),
]
