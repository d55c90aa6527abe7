from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import OuterRef, Subquery, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import reselect, retarget, trigger_client_event

from builder.accounts import site_url
from builder.accounts.forms import ChangePasswordForm, JoinForm, PersonForm, SignInForm
from builder.accounts.models import Invitation, User, digest
from builder.accounts.requests import UserRequest, admin_only, error_response
from builder.ledger.models import Total, today
from builder.lib import database


class SignIn(LoginView):
    form_class = SignInForm
    template_name = "accounts/sign_in.html"
    redirect_authenticated_user = True

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        has_admin = User.objects.active_admins().exists()
        return super().get_context_data(has_admin=has_admin, **kwargs)

    def form_invalid(self, form: Any) -> HttpResponse:
        response = super().form_invalid(form)
        if form.has_error("__all__", "throttled"):
            response.status_code = 429
        return response


@login_not_required
def join(request: HttpRequest, token: str) -> HttpResponse:
    invitations = Invitation.objects.open().filter(digest=digest(token))
    invitation = invitations.first()
    form = JoinForm(request.POST or None)
    if invitation and form.is_valid():
        user = form.save(commit=False)
        user.is_staff = invitation.admin
        with transaction.atomic():
            # Of two people who send the same link at once, one deletes it.
            if invitations.delete()[0]:
                user.save()
                login(request, user)
                return redirect("home")
        invitation = None
    context = {"form": form, "invitation": invitation}
    return render(request, "accounts/join.html", context, status=200 if invitation else 404)


def account(request: UserRequest) -> HttpResponse:
    form = ChangePasswordForm(request.user, request.POST or None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, _("Your password is changed."))
        return redirect("account")
    return render(request, "accounts/account.html", {"form": form})


@admin_only
def people(request: UserRequest) -> HttpResponse:
    return _people(request)


@admin_only
@require_POST
def invite(request: UserRequest) -> HttpResponse:
    token = Invitation.objects.issue(request.user, admin="admin" in request.POST)
    return _people(request, link=site_url.absolute(reverse("join", args=[token]), request))


@admin_only
@require_POST
def withdraw(request: UserRequest, pk: int) -> HttpResponse:
    Invitation.objects.filter(pk=pk).delete()
    return redirect("people")


@admin_only
@require_POST
def reset_link(request: UserRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(User, pk=pk)
    link = site_url.absolute(person.password_reset_path(), request)
    return _people(request, link=link, link_for=person)


@admin_only
@require_POST
@transaction.atomic
def set_person(request: UserRequest, pk: int) -> HttpResponse:
    """Saves what was changed on the page. The rest may be out of date there, and is left alone."""
    database.hold("users")
    # Two admins who switch each other off at once must not both succeed.
    if not User.objects.active_admins().contains(request.user):
        raise PermissionDenied
    form = PersonForm(request.POST, instance=get_object_or_404(User, pk=pk))
    if not form.is_valid():
        return error_response(_("Give a whole number of tokens, or leave it empty for no limit."))
    # So that there is always an admin.
    fields = ["daily_tokens"] if pk == request.user.pk else form.Meta.fields
    changed = [f for f in fields if request.POST.get(f, "") != request.POST.get(f"shown_{f}")]
    form.instance.save(update_fields=changed)
    person = User.objects.get(pk=pk)
    response = render(request, "accounts/person.html", {"person": person})
    # Drawing the controls again would lose a click that has begun, so it is done only if needed.
    if any(getattr(person, name) != form.cleaned_data[name] for name in fields):
        reselect(retarget(response, f"#person-{pk}"), "form")
    return trigger_client_event(response, "notify", {"text": _("Saved")})


def _tokens_in(days: int) -> Subquery:
    since = today() - timedelta(days)
    totals = Total.objects.filter(payer="user_id", payer_id=OuterRef("pk"), day__gt=since)
    return Subquery(totals.values("payer_id").annotate(sum=Sum("tokens")).values("sum"))


def _people(request: UserRequest, **context: Any) -> HttpResponse:
    context["people"] = User.objects.order_by("date_joined").annotate(
        today=_tokens_in(1), month=_tokens_in(30)
    )
    context["invitations"] = Invitation.objects.open().order_by("created_at")
    return render(request, "accounts/people.html", context)
