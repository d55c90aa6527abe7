"""The addresses of the home page, the editor and sharing."""

from django.urls import include, path

from builder.gpts.views import (
    documents,
    editor,
    explore,
    flow,
    functions,
    home,
    knowledge,
    links,
    transfer,
    versions,
)

one_gpt = [
    path("edit", editor.editor, name="editor"),
    path("save", editor.save, name="save_draft"),
    path("stamp", editor.stamp, name="draft_stamp"),
    path("picture", editor.set_picture, name="set_picture"),
    path("delete", home.delete, name="delete_gpt"),
    path("export", transfer.export, name="export_gpt"),
    path("duplicate", transfer.duplicate, name="duplicate_gpt"),
    path("files", knowledge.files, name="files"),
    path("files/upload", knowledge.upload, name="upload"),
    path("files/web", knowledge.web_page, name="add_web_page"),
    path("files/paste", knowledge.pasted_text, name="paste_text"),
    path("files/search", knowledge.try_search, name="try_search"),
    path("files/unready", knowledge.unready, name="unready_files"),
    path("files/earlier", documents.earlier, name="earlier_files"),
    path("files/<document>/remove", knowledge.remove, name="remove_file"),
    path("files/<document>/keep-both", knowledge.keep_both, name="keep_both"),
    path("files/<document>/mark", knowledge.mark, name="mark_file"),
    path("files/<document>/mark-table", knowledge.mark_table, name="mark_table"),
    path("functions/new", functions.edit, name="add_function"),
    path("functions/<function>", functions.edit, name="function"),
    path("functions/<function>/remove", functions.remove, name="remove_function"),
    path("flow", flow.edit, name="flow"),
    path("links", links.share, name="share"),
    path("links/<int:link>/limits", links.set_limits, name="set_limits"),
    path("links/<int:link>/revoke", links.revoke, name="revoke"),
    path("people", links.set_people, name="set_people"),
    path("versions", versions.history, name="versions"),
    path("versions/<int:number>", versions.restore, name="restore_version"),
]

urlpatterns = [
    path("", home.home, name="home"),
    path("explore", explore.explore, name="explore"),
    path("bring", transfer.bring, name="bring"),
    path("gpts/new", home.create, name="create_gpt"),
    path("gpts/<pk>/", include(one_gpt)),
    path("documents/<pk>", documents.extracted, name="extracted"),
    path("documents/<pk>/page", documents.page_picture, name="document_page"),
    path("documents/<pk>/download", documents.download, name="download_document"),
    path("documents/<pk>/delete", documents.delete_for_good, name="delete_for_good"),
    path("examples/<name>", home.add_example, name="add_example"),
    path("pictures/<slug:name>.webp", editor.picture, name="picture"),
]
