"""The admin's pages. A function's own dialog is under its GPT, in `builder.gpts.urls`."""

from django.urls import path

from builder.functions import views

urlpatterns = [
    path("settings/tools", views.services, name="services"),
    path("settings/network", views.network, name="network"),
    path("settings/network/<int:pk>", views.set_host, name="set_host"),
    path("settings/network/<int:pk>/remove", views.remove_host, name="remove_host"),
]
