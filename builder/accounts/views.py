"""The pages for signing in and joining, one's own account, and Settings → People."""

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
from django_htmx.http import HttpResponseClientRedirect

from builder.accounts import saving, site_url
from builder.accounts.forms import ChangePasswordForm, JoinForm, PersonForm, SignInForm
from builder.accounts.models import Invitation, User, digest
from builder.accounts.requests import UserRequest, admin_only
from builder.ledger.models import Total, today
from builder.lib import database


class SignIn(LoginView):
    """The sign-in page, which answers 429 after too many wrong tries."""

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
    """The page where someone with an invitation makes an account."""
    invitations = Invitation.objects.open().filter(digest=digest(token))
    invitation = invitations.first()
    form = JoinForm(request.POST or None)
    if invitation and form.is_valid():
        user = form.save(commit=False)
        user.is_staff = invitation.admin
        with transaction.atomic():
            # Of two people who send the same link at once, one deletes it.
            deleted_count, _by_model = invitations.delete()
            if deleted_count:
                user.save()
                login(request, user)
                return redirect("home")
        invitation = None
    context = {"form": form, "invitation": invitation}
    return render(request, "accounts/join.html", context, status=200 if invitation else 404)


def account(request: UserRequest) -> HttpResponse:
    """The page where people change their own password."""
    if request.method != "POST":
        return render(request, "accounts/account.html", {"form": ChangePasswordForm(request.user)})
    form = ChangePasswordForm(request.user, request.POST)
    if not form.is_valid():
        return saving.problems(request, form)
    update_session_auth_hash(request, form.save())
    messages.success(request, _("Your password is changed."))
    return HttpResponseClientRedirect(reverse("account"))


@admin_only
def people(request: UserRequest) -> HttpResponse:
    return _render_people(request)


@admin_only
@require_POST
def invite(request: UserRequest) -> HttpResponse:
    """Makes an invitation, and shows its link this once."""
    token = Invitation.objects.issue(request.user, admin="admin" in request.POST)
    return _render_people(request, link=site_url.absolute(reverse("join", args=[token]), request))


@admin_only
@require_POST
def withdraw(request: UserRequest, pk: int) -> HttpResponse:
    """Ends an invitation that has not been used."""
    Invitation.objects.filter(pk=pk).delete()
    return HttpResponse()


@admin_only
@require_POST
def reset_link(request: UserRequest, pk: int) -> HttpResponse:
    """Shows a link with which this person can choose a new password."""
    person = get_object_or_404(User, pk=pk)
    link = site_url.absolute(person.password_reset_path(), request)
    return _render_people(request, link=link, link_for=person)


@admin_only
@require_POST
@transaction.atomic
def set_person(request: UserRequest, pk: int) -> HttpResponse:
    """Saves the posted ones of a person's settings."""
    database.lock_for_transaction("users")
    # Two admins who switch each other off at once must not both succeed.
    if not User.objects.active_admins().contains(request.user):
        raise PermissionDenied
    people = User.objects.filter(pk=pk)
    form = PersonForm(get_object_or_404(people), request.user, request.POST)
    refusal = saving.refusal_of_posted(form)
    if refusal:
        return refusal
    people.update(**form.cleaned_data)
    return saving.stored(PersonForm(people.get(), request.user))


def _tokens_used(days: int) -> Subquery:
    """The tokens that each user has used in this many days, today included."""
    since = today() - timedelta(days=days)
    totals = Total.objects.filter(payer="user_id", payer_id=OuterRef("pk"), day__gt=since)
    return Subquery(totals.values("payer_id").annotate(sum=Sum("tokens")).values("sum"))


def _render_people(request: UserRequest, **context: Any) -> HttpResponse:
    people = User.objects.order_by("date_joined").annotate(
        today=_tokens_used(days=1), month=_tokens_used(days=30)
    )
    context["person_forms"] = [PersonForm(person, request.user) for person in people]
    context["invitations"] = Invitation.objects.open().order_by("created_at")
    return render(request, "accounts/people.html", context)
