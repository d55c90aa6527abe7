from django.urls import include, path

from builder.gpts.views import editor, functions, home, knowledge, links

one_gpt = [
    path("edit", editor.editor, name="editor"),
    path("save", editor.save, name="save_draft"),
    path("picture", editor.set_picture, name="set_picture"),
    path("delete", home.delete, name="delete_gpt"),
    path("files", knowledge.files, name="files"),
    path("files/upload", knowledge.upload, name="upload"),
    path("files/<document>/remove", knowledge.remove, name="remove_file"),
    path("functions/new", functions.edit, name="add_function"),
    path("functions/<function>", functions.edit, name="function"),
    path("functions/<function>/remove", functions.remove, name="remove_function"),
    path("links", links.share, name="share"),
    path("links/<int:link>/limits", links.set_limits, name="set_limits"),
    path("links/<int:link>/revoke", links.revoke, name="revoke"),
]

urlpatterns = [
    path("", home.home, name="home"),
    path("gpts/new", home.create, name="create_gpt"),
    path("gpts/<pk>/", include(one_gpt)),
    path("examples/<name>", home.add_example, name="add_example"),
    path("pictures/<slug:name>.webp", editor.picture, name="picture"),
]
