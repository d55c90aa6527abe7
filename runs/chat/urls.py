from django.urls import path

from runs.chat import answers, attachments, inspection, pages, personal, signin, sources

urlpatterns = [
    path("g/<pk>", pages.chat, name="chat"),
    path("g/<pk>/preview", pages.preview, name="preview"),
    path("s/<token>", pages.shared, name="shared"),
    path("g/<pk>/you", personal.own, name="personal"),
    path("s/<token>/you", personal.shared, name="shared_personal"),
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
    path("steps/<pk>/sent", inspection.scratchpad, name="scratchpad"),
    path("files/<pk>", attachments.download, name="attachment"),
    path("oauth/steps/<step>", signin.begin, name="step_sign_in"),
    path("oauth/gpts/<pk>/<function>", signin.begin, name="builder_sign_in"),
    path("oauth/callback", signin.callback, name="oauth_callback"),
]
