from django.urls import path

from runs.chat import answers, pages, sources

urlpatterns = [
    path("g/<pk>", pages.chat, name="chat"),
    path("g/<pk>/preview", pages.preview, name="preview"),
    path("s/<token>", pages.shared, name="shared"),
    path("c/<pk>", pages.conversation, name="conversation"),
    path("c/<pk>/rename", pages.rename, name="rename_conversation"),
    path("c/<pk>/delete", pages.delete, name="delete_conversation"),
    path("c/<pk>/older", pages.older, name="older_conversations"),
    path("runs/<pk>/stream", answers.follow, name="stream"),
    path("runs/<pk>/stop", answers.stop, name="stop"),
    path("runs/<pk>/retry", answers.retry, name="retry"),
    path("runs/<pk>/steps/<step>/<int:attempts>", answers.answer, name="answer"),
    path("sources/<int:pk>", sources.panel, name="source"),
    path("sources/<int:pk>/page", sources.page, name="source_page"),
    path("sources/<int:pk>/file", sources.download, name="source_file"),
]
