"""The addresses of the list of sites, its buttons and its dialogs."""

from django.urls import path

from builder.gpts.views import sites

urlpatterns = [
    path("gpts/<pk>/sites/new", sites.add_to_gpt, name="add_gpt_site"),
    path("collections/<pk>/sites", sites.listing, name="sites"),
    path("collections/<pk>/sites/new", sites.add, name="add_site"),
    path("sites/<int:pk>/settings", sites.change, name="site_settings"),
    path("sites/<int:pk>/refresh", sites.refresh, name="refresh_site"),
    path("sites/<int:pk>/stop", sites.stop, name="stop_site"),
    path("sites/<int:pk>/remove", sites.remove, name="remove_site"),
    path("sites/<int:pk>/pages", sites.unread_pages, name="site_pages"),
    path("sites/<int:pk>/pages/<int:page>/restore", sites.restore_page, name="restore_site_page"),
]
