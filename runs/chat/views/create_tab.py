"""The Create tab: a chat with the GPT that edits a draft."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from builder.accounts.requests import UserRequest, error_response
from builder.gpts import editions, new_draft
from builder.gpts.views.access import editable
from builder.gpts.views.home import home
from builder.knowledge.models import Document
from builder.knowledge.problems import UnreadableFile, explain
from builder.knowledge.tasks import read_files
from builder.lib import jobs
from runs.chat import sessions
from runs.chat.views.common import posted_text
from runs.engine import message_limits
from runs.engine.errors import InvalidMessage
from runs.engine.models import Conversation, Step
from runs.tools.builtin import drafting


@require_POST
def describe(request: UserRequest) -> HttpResponse:
    """Starts a GPT from a sentence, and any files."""
    text = posted_text(request)
    try:
        message_limits.check_message(text)
    except InvalidMessage as error:
        messages.warning(request, str(error))
        if request.FILES:
            messages.warning(request, _("Choose the files again, too."))
        return home(request)
    gpt = new_draft.create(request.user, text)
    for file in request.FILES.getlist("files"):
        try:
            editions.add(
                gpt, Document.objects.add(request.user, file.name or "", file), replace=False
            )
        except UnreadableFile as error:
            messages.warning(request, f"{file.name}: {explain(error.problem, error.detail)}")
    jobs.send_on_commit(read_files)
    if text:
        session = sessions.signed_in(request, gpt.pk, Conversation.Kind.CREATE)
        session.send(session.new_conversation(), text)
    return redirect(reverse("editor", args=[gpt.pk]) + "?create")


@require_POST
@transaction.atomic
def undo(request: UserRequest, pk: str) -> HttpResponse:
    mine = Conversation.objects.filter(user=request.user, kind=Conversation.Kind.CREATE)
    step = get_object_or_404(Step, pk=pk, name=drafting.EDIT, run__conversation__in=mine)
    change = drafting.DraftResult.model_validate(step.output or {"text": ""})
    if not drafting.undo(editable(request, step.run.gpt_id or ""), change):
        return error_response(
            _("This has been changed again since. Undo the later change first."), 409
        )
    step.output = {"text": "Saved, and then undone by the person."}
    step.save(update_fields=["output"])
    return trigger_client_event(HttpResponse(_("Undone")), "redraft")
