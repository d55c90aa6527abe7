"""The page of a GPT's checks, and the ways to add one."""

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh, reswap, trigger_client_event

from builder.accounts.models import digest
from builder.accounts.requests import UserRequest, error_response
from builder.gpts.checks import MAX_CHECKS, Check, EarlierTurn, ExpectedCall
from builder.gpts.models import GPT
from builder.gpts.views.access import editable
from runs.chat import visitors
from runs.checks import csv_files
from runs.checks.forms import CheckForm, CompareForm
from runs.engine import citations, queries, visibility
from runs.engine.models import Conversation, Run, Step


def page(request: UserRequest, pk: str) -> HttpResponse:
    gpt = editable(request, pk)
    context = {
        "gpt": gpt,
        "checks": [(_key(check), check) for check in gpt.spec.checks],
        "form": CompareForm(gpt.spec, None),
        "comparisons": gpt.comparisons.filter(is_gate=False, user=request.user).order_by(
            "-created_at"
        ),
    }
    return render(request, "checks/page.html", context)


def edit(request: UserRequest, pk: str, key: str = "") -> HttpResponse:
    gpt = editable(request, pk)
    before = next((check for check in gpt.spec.checks if _key(check) == key), None)
    if key and not before:
        return error_response(_("This check was changed in another tab. Reload the page."))
    if request.method == "DELETE":
        return _store(gpt, [], key) or HttpResponseClientRefresh()
    if request.method != "POST":
        return _dialog(request, CheckForm.showing(before) if before else CheckForm())
    if not (form := CheckForm(request.POST)).is_valid():
        return _dialog(request, form)
    return _store(gpt, [form.check], key) or HttpResponseClientRefresh()


@require_POST
def upload(request: UserRequest, pk: str) -> HttpResponse:
    gpt, file = editable(request, pk), request.FILES.get("file")
    try:
        checks = csv_files.read(file.read(csv_files.MAX_BYTES + 1) if file else b"")
    except ValidationError as error:
        return error_response(" ".join(error.messages))
    return _store(gpt, checks) or HttpResponseClientRefresh()


def from_answer(request: UserRequest, pk: str) -> HttpResponse:
    visible = Conversation.objects.visible_to(visitors.actor(request))
    readable = Q(conversation__in=visible) | Q(conversation__link__gpt__owner=request.user)
    run = get_object_or_404(Run, readable, pk=pk)
    if not run.gpt_id:
        raise Http404
    gpt = editable(request, run.gpt_id)
    if request.method != "POST":
        return _dialog(request, CheckForm.showing(_as_check(run)))
    at_once = "ask" not in request.POST
    form = CheckForm(CheckForm.showing(_unedited(run)).initial if at_once else request.POST)
    if not form.is_valid():
        return _dialog(request, form)
    saved = reswap(HttpResponse(), "none")
    if not at_once:
        trigger_client_event(saved, "close-dialog")
    return _store(gpt, [form.check]) or trigger_client_event(
        saved, "notify", {"text": _("The check is saved.")}
    )


def _unedited(run: Run) -> Check:
    """What a bad answer did is no standard, and a check must expect something."""
    check = _as_check(run)
    if run.rating != -1 and (check.calls or check.cites):
        return check
    judge = _("It answers the question, rather than saying that it cannot.")
    return check.model_copy(update={"calls": None, "cites": [], "judge": judge})


def _as_check(run: Run) -> Check:
    *earlier, question = (
        citations.plain(m) for m in queries.load_branch(run.conversation, run.answer.parent_id)
    )
    steps = [
        step
        for step in run.steps.all()
        if step.kind == Step.Kind.TOOL and step.status == Step.Status.DONE
    ]
    return Check.model_construct(
        ask=question,
        before=[
            EarlierTurn(user=u, assistant=a)
            for u, a in zip(earlier[::2], earlier[1::2], strict=False)
        ],
        calls=[ExpectedCall(name=s.name, arguments=s.arguments or {}) for s in steps if s.function],
        cites=list(dict.fromkeys(source.name for source in run.cited.exclude(document=None))),
        replies={
            s.name: s.result.text[:5000]
            for s in steps
            if s.function and s.is_simulated_in_checks and visibility.can_see_trace(run, s)
        },
    )


def _store(gpt: GPT, checks: list[Check], replaced: str = "") -> HttpResponse | None:
    with gpt.editing() as spec:
        kept = [new for old in spec.checks for new in (checks if _key(old) == replaced else [old])]
        every = list({_key(check): check for check in [*kept, *checks]}.values())
        if len(every) > MAX_CHECKS:
            return error_response(_("A GPT holds at most 500 checks."))
        spec.checks = every
    return None


def _key(check: Check) -> str:
    return digest(check.model_dump_json())[:24]


def _dialog(request: UserRequest, form: CheckForm) -> HttpResponse:
    return render(request, "checks/form.html", {"form": form})
