"""The addresses of the Knowledge page and of a collection's page."""

from django.urls import include, path

from builder.collections.views import files, pages, sharing, uploads

one_collection = [
    path("details", pages.details, name="collection_details"),
    path("search", pages.try_search, name="search_collection"),
    path("delete", pages.delete, name="delete_collection"),
    path("people", sharing.share, name="share_collection"),
    path("files", files.listed, name="collection_files"),
    path("files/remove", files.remove, name="remove_collection_files"),
    path("files/retry", files.retry, name="retry_collection_files"),
    path("files/delete", files.delete_for_good, name="delete_collection_files"),
    path("files/earlier", files.earlier, name="earlier_collection_files"),
    path("files/upload", uploads.upload, name="upload_to_collection"),
    path("files/<int:member>/replace", uploads.replace, name="replace_collection_file"),
]

urlpatterns = [
    path("collections", pages.overview, name="collections"),
    path("collections/new", pages.create, name="create_collection"),
    path("collections/<pk>", pages.one, name="collection"),
    path("collections/<pk>/", include(one_collection)),
]
