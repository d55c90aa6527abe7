"""A GPT's published versions: what each changed, and going back to one."""

import re
from collections.abc import Iterator
from difflib import unified_diff
from typing import Any

import yaml
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from builder.accounts.requests import UserRequest
from builder.gpts import cleanup, switches
from builder.gpts.spec import Spec
from builder.gpts.views.access import editable
from builder.knowledge.models import Document

LABELS = {
    "name": _("Name"),
    "description": _("Description"),
    "picture": _("Picture"),
    "instructions": _("Instructions"),
    "starters": _("Conversation starters"),
    "model": _("Model"),
    "architecture": _("Architecture"),
    "knowledge": _("Knowledge"),
    "open_files": _("Let everyone who uses it open the files"),
    "interpreter_files": _("Code interpreter"),
    "tools": _("Tools"),
    "functions": _("Functions"),
    "checks": _("Checks"),
}
MOST_LINES = 2000
DASH = re.compile(r"^( *)- ")


def history(request: UserRequest, pk: str) -> HttpResponse:
    """Shows one version's changes: the one asked for, or else the draft's."""
    gpt, asked = editable(request, pk), request.GET.get("number", "")
    versions = gpt.versions.order_by("-number")
    shown = get_object_or_404(versions, number=asked[:9]) if asked.isdecimal() else None
    if not shown and not gpt.has_unpublished_changes:
        shown = gpt.published
    before = versions.filter(number__lt=shown.number).first() if shown else gpt.published
    changes = _changes(before.spec if before else Spec(), (shown or gpt).spec)
    context = {
        "gpt": gpt,
        "versions": versions.defer("frozen"),
        "shown": shown,
        "changes": list(changes),
    }
    return render(request, "gpts/versions.html", context)


@require_POST
def restore(request: UserRequest, pk: str, number: int) -> HttpResponse:
    """Into the draft. What is published stays until that is published."""
    gpt = editable(request, pk)
    version = get_object_or_404(gpt.versions, number=number)
    with gpt.editing() as spec:
        held = spec.held
        vars(spec).update(vars(version.spec))
        gpt.outdate_forms()
    cleanup.release(gpt, held)
    return HttpResponseClientRedirect(redirect("editor", pk).url)


def _changes(old: Spec, new: Spec) -> Iterator[tuple[Any, list[tuple[str, str]]]]:
    for field in Spec.model_fields:
        if getattr(old, field) != getattr(new, field):
            lines = list(unified_diff(_lines(old, field), _lines(new, field), n=2))[3:MOST_LINES]
            yield LABELS.get(field, field), [(s[0], "…" if s[0] == "@" else s[1:]) for s in lines]


def _lines(spec: Spec, field: str) -> list[str]:
    value = spec.model_dump(include={field}, exclude_defaults=True).get(field) or ""
    if field in ("knowledge", "interpreter_files"):
        files = Document.objects.filter(pk__in=value).order_by("name")
        return [
            f"{name} ({made:%Y-%m-%d %H:%M})"
            for name, made in files.values_list("name", "created_at")
        ]
    if field == "starters":
        return list(spec.starters)
    if field == "tools":
        return [str(switches.ALL[name][0]) for name in spec.tools]
    if field == "functions":
        value = [
            f.model_dump(exclude={"id": True, "auth": {"secret"}}, exclude_defaults=True)
            for f in spec.functions
        ]
    return _written(value) if value else []


def _written(value: object) -> list[str]:
    """With no dashes before a list's items, as they would read as a diff's own."""
    if isinstance(value, str):
        return value.splitlines()
    if isinstance(value, list):
        return [line for item in value for line in ["", *_written(item)]][1:]
    text = yaml.safe_dump(value, allow_unicode=True, sort_keys=False, width=10_000)
    return [DASH.sub(r"\1  ", line) for line in text.removesuffix("...\n").splitlines()]
