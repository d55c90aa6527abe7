"""One run on the page: its stream and its buttons."""

from django.contrib.auth.decorators import login_not_required
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from builder.accounts.requests import error_response
from runs.chat import message_text, stream, visitors
from runs.chat.sessions import ChatSession
from runs.chat.views import conversations
from runs.engine import budget, capacity, commands, queries, visibility
from runs.engine.models import Conversation, Run


@login_not_required
def follow(request: HttpRequest, pk: str) -> HttpResponseBase:
    actor = visitors.actor(request)

    def look() -> visibility.RunView | None:
        run = queries.load_run(pk)
        return visibility.view_run(run) if run and run.conversation.is_visible_to(actor) else None

    if not (first := look()):
        raise Http404
    asker = f"user {actor.user.pk}" if actor.user else f"visitor {actor.visitor}"
    # An answer that has ended is sent at once, and so holds nothing open.
    if first.working:
        try:
            capacity.take(capacity.PAGES, asker)
        except capacity.CapacityExceeded:
            return _crowded()
    # The header stops nginx from holding the events back.
    return StreamingHttpResponse(
        stream.events(first, look, request.LANGUAGE_CODE),
        content_type="text/event-stream",
        headers={"X-Accel-Buffering": "no"},
    )


@login_not_required
@require_POST
def stop(request: HttpRequest, pk: str) -> HttpResponse:
    commands.stop(get_object_or_404(_visible(request), pk=pk))
    return HttpResponse(status=204)


@login_not_required
@require_POST
def retry(request: HttpRequest, pk: str) -> HttpResponse:
    run = get_object_or_404(_visible(request), pk=pk)
    again = conversations.start(
        request, ChatSession.of(request, run.conversation), lambda: commands.retry(run)
    )
    return _draw(request, again) if isinstance(again, Run) else again


@login_not_required
@require_POST
def answer(request: HttpRequest, pk: str, step: str, attempts: int) -> HttpResponse:
    asked = get_object_or_404(get_object_or_404(_visible(request), pk=pk).steps, pk=step)
    text = message_text.read(request)
    if problem := message_text.reply_too_long(text):
        return error_response(problem)
    try:
        commands.resolve_step(asked, attempts, request.POST.get("answer", ""), text)
    except budget.LimitExceeded as error:
        return error_response(str(error), 429)
    return _draw(request, get_object_or_404(_visible(request), pk=pk))


@login_not_required
@require_POST
def rate(request: HttpRequest, pk: str) -> HttpResponse:
    run = get_object_or_404(_visible(request), pk=pk)
    run.rating = {"1": 1, "-1": -1}.get(request.POST.get("rating", ""), 0)
    run.save(update_fields=["rating"])
    return render(request, "chat/thumbs.html", {"run": {"id": pk, "rating": run.rating}})


def _crowded() -> HttpResponse:
    response = error_response(
        _("Too many answers are open at once. This one will appear shortly."), 429
    )
    response["Retry-After"], response["Connection"] = "5", "close"
    return response


def _visible(request: HttpRequest) -> QuerySet[Run]:
    conversations = Conversation.objects.visible_to(visitors.actor(request))
    runs = Run.objects.filter(conversation__in=conversations)
    return runs.select_related("conversation", "answer")


def _draw(request: HttpRequest, run: Run) -> HttpResponse:
    return render(request, "chat/run.html", {"run": visibility.view_run(run)})
