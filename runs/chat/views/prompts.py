"""The builder's look at what the model was sent."""

import json
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from runs.chat import visitors
from runs.engine import visibility
from runs.engine.models import Conversation, Step
from runs.engine.prompt import log


def sent_prompt(request: HttpRequest, pk: str) -> HttpResponse:
    visible = Conversation.objects.visible_to(visitors.actor(request))
    step = get_object_or_404(Step, pk=pk, run__conversation__in=visible)
    if not visibility.can_see_trace(step.run, step):
        raise Http404
    pieces = [_shown(piece) if piece else None for piece in log.read(step)]
    return render(request, "chat/sent_prompt.html", {"step": step, "pieces": pieces})


def _shown(piece: dict[str, Any]) -> dict[str, str]:
    rest = {name: value for name, value in piece.items() if name not in ("role", "content")}
    more = json.dumps(rest, ensure_ascii=False, indent=1) if rest else ""
    return {
        "role": piece.get("role") or next(iter(piece)),
        "text": piece.get("content") or "",
        "more": more,
    }
