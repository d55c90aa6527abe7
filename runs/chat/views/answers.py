"""One run on the page: its stream and its buttons."""

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from builder.accounts.requests import embeddable, error_response
from builder.lib import sse
from runs.chat import display, sessions, stream, visitors
from runs.chat.views.common import explains_refusals, posted_text
from runs.engine import capacity, commands, message_limits, queries
from runs.engine.models import Conversation, Run

RATINGS = {"1": 1, "-1": -1}


@embeddable
def follow(request: HttpRequest, pk: str) -> HttpResponseBase:
    """Streams a run to the page until it ends or waits."""
    actor = visitors.actor(request)

    def read_run() -> display.RunView | None:
        run = queries.load_run(pk)
        if not (run and queries.is_visible(run.conversation, actor)):
            return None
        return display.view_run(run)

    first = read_run()
    if not first:
        raise Http404
    # An answer that has ended is sent at once, and so holds nothing open.
    if first.working:
        asker = f"user {actor.user_id}" if actor.user else f"visitor {actor.visitor}"
        try:
            capacity.take(capacity.PAGES, asker)
        except capacity.CapacityExceeded:
            return _too_many_open()
    return sse.response(stream.events(first, read_run, request.LANGUAGE_CODE))


@embeddable
@require_POST
def stop(request: HttpRequest, pk: str) -> HttpResponse:
    commands.stop(_visible_run(request, pk))
    return HttpResponse(status=204)


@embeddable
@require_POST
@explains_refusals
def retry(request: HttpRequest, pk: str) -> HttpResponse:
    run = _visible_run(request, pk)
    session = sessions.continuing(request, run.conversation)
    return _render_run(request, session.retry(run))


@embeddable
@require_POST
@explains_refusals
def resolve_step(request: HttpRequest, pk: str, step: str, attempts: int) -> HttpResponse:
    """Takes a person's answer to a waiting step: a button, or a text."""
    waiting_step = get_object_or_404(_visible_run(request, pk).steps, pk=step)
    text = posted_text(request)
    message_limits.check_reply(text)
    commands.resolve_step(waiting_step, attempts, request.POST.get("answer", ""), text)
    return _render_run(request, _visible_run(request, pk))


@embeddable
@require_POST
def rate(request: HttpRequest, pk: str) -> HttpResponse:
    run = _visible_run(request, pk)
    run.rating = RATINGS.get(request.POST.get("rating", ""), 0)
    run.save(update_fields=["rating"])
    return render(request, "chat/thumbs.html", {"run": {"id": pk, "rating": run.rating}})


def _too_many_open() -> HttpResponse:
    message = _("Too many answers are open at once. This one will appear shortly.")
    response = error_response(message, 429)
    response["Retry-After"] = "5"
    response["Connection"] = "close"
    return response


def _visible_run(request: HttpRequest, pk: str) -> Run:
    visible = Conversation.objects.visible_to(visitors.actor(request))
    runs = Run.objects.select_related("conversation", "answer")
    return get_object_or_404(runs, pk=pk, conversation__in=visible)


def _render_run(request: HttpRequest, run: Run) -> HttpResponse:
    return render(request, "chat/run.html", {"run": display.view_run(run)})
