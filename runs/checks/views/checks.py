"""The page of a GPT's checks, and the ways to add one."""

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh, reswap, trigger_client_event

from builder.accounts.requests import UserRequest, error_response
from builder.gpts.checks import Check
from builder.gpts.models import GPT
from builder.gpts.views.access import editable
from runs.chat import visitors
from runs.checks import csv_files, draft_checks
from runs.checks.forms import CheckForm, CompareForm, as_texts
from runs.engine.models import Conversation, Run


def page(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    comparisons = gpt.comparisons.filter(is_gate=False, user=request.user)
    context = {
        "gpt": gpt,
        "checks": [(draft_checks.key_of(check), check) for check in gpt.spec.checks],
        "form": CompareForm(gpt.spec, None),
        "comparisons": comparisons.order_by("-created_at"),
    }
    return render(request, "checks/page.html", context)


def edit(request: UserRequest, pk: str, key: str = "") -> HttpResponse:
    """The dialog of a new check, or of the one with this key."""
    gpt = editable(request, pk)
    before = next((check for check in gpt.spec.checks if draft_checks.key_of(check) == key), None)
    if key and not before:
        return error_response(_("This check was changed elsewhere. Reload the page."))
    if request.method == "DELETE":
        return _save(gpt, [], HttpResponseClientRefresh(), replacing=key)
    if request.method != "POST":
        return _dialog(request, CheckForm.showing(before) if before else CheckForm())
    form = CheckForm(request.POST, gpt.spec.flow_tools())
    if not form.is_valid():
        return _dialog(request, form)
    return _save(gpt, [form.check], HttpResponseClientRefresh(), replacing=key)


@require_POST
def upload(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    file = request.FILES.get("file")
    data = file.read(csv_files.MAX_BYTES + 1) if file else b""
    try:
        checks = csv_files.read(data, gpt.spec.flow_tools())
    except ValidationError as error:
        return error_response(" ".join(error.messages))
    return _save(gpt, checks, HttpResponseClientRefresh())


def export(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    return csv_files.download("checks.csv", csv_files.check_rows(gpt.spec.checks))


def from_answer(request: UserRequest, pk: str) -> HttpResponse:
    """Saves a run as a check: from its dialog, or at once where no form is posted."""
    visible = Conversation.objects.visible_to(visitors.actor(request))
    readable = Q(conversation__in=visible) | Q(conversation__link__gpt__owner=request.user)
    run = get_object_or_404(Run, readable, pk=pk)
    if not run.gpt_id:
        raise Http404
    gpt = editable(request, run.gpt_id)
    if request.method != "POST":
        return _dialog(request, CheckForm.showing(draft_checks.check_from(run)))
    saved = reswap(HttpResponse(), "none")
    if "ask" in request.POST:
        form = CheckForm(request.POST, gpt.spec.flow_tools())
        trigger_client_event(saved, "close-dialog")
    else:
        form = CheckForm(as_texts(draft_checks.check_from(run)))
    if not form.is_valid():
        return _dialog(request, form)
    trigger_client_event(saved, "notify", {"text": _("The check is saved.")})
    return _save(gpt, [form.check], saved)


def _save(
    gpt: GPT, checks: list[Check], on_success: HttpResponse, replacing: str = ""
) -> HttpResponse:
    try:
        draft_checks.save(gpt, checks, replacing)
    except ValidationError as error:
        return error_response(" ".join(error.messages))
    return on_success


def _dialog(request: UserRequest, form: CheckForm) -> HttpResponse:
    return render(request, "checks/form.html", {"form": form})
