"""The forms for signing in, joining, passwords, and an admin's changes to a person."""

from datetime import timedelta
from typing import Any

from django.contrib.auth import forms
from django.core.exceptions import ValidationError
from django.forms import BooleanField, Form
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from builder.accounts import throttle
from builder.accounts.models import User
from builder.accounts.saving import AmountField

SIGN_IN_WINDOW = timedelta(minutes=5)
# One address cannot lock a person out everywhere; many cannot guess without end.
MAX_TRIES_PER_NAME_AND_ADDRESS = 5
MAX_TRIES_PER_ADDRESS = 30
MAX_TRIES_PER_NAME = 50
PASSWORD_HELP = _("At least 8 characters, and not a common password.")


class SignInForm(forms.AuthenticationForm):
    """Django's sign-in form, with limits on wrong tries."""

    error_messages = {
        "invalid_login": _("That name and password do not match."),
        "inactive": _("This account is switched off."),
    }

    def clean(self) -> dict[str, Any]:
        assert self.request
        name = self.cleaned_data.get("username", "").casefold()
        address = self.request.META.get("REMOTE_ADDR")
        limits = {
            f"try {address} {name}": MAX_TRIES_PER_NAME_AND_ADDRESS,
            f"try from {address}": MAX_TRIES_PER_ADDRESS,
            f"try as {name}": MAX_TRIES_PER_NAME,
        }
        # Counted first, so that guesses sent at once are counted too.
        for key, limit in limits.items():
            if not throttle.allow(key, limit, SIGN_IN_WINDOW):
                message = _("Too many attempts. Try again in five minutes.")
                raise ValidationError(message, code="throttled")
        cleaned = super().clean()
        if self.get_user():
            for key in limits:
                throttle.refund(key)
        return cleaned


class JoinForm(forms.UserCreationForm):  # type: ignore[type-arg]
    """The name and password that someone with an invitation chooses."""

    class Meta(forms.UserCreationForm.Meta):
        model = User
        help_texts = {"username": _("Letters, digits and @ . + - _")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password1"].help_text = PASSWORD_HELP
        self.fields["password2"].help_text = ""


class ResetPasswordForm(forms.SetPasswordForm):  # type: ignore[type-arg]
    """A new password, for someone with a reset link."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = PASSWORD_HELP
        self.fields["new_password2"].help_text = ""


class ChangePasswordForm(ResetPasswordForm, forms.PasswordChangeForm):
    """A new password, for someone who knows the old one."""


class PersonForm(Form):
    """What an admin can change about an account."""

    is_active = BooleanField(label=_("Active"), required=False)
    is_staff = BooleanField(label=_("Admin"), required=False)
    daily_tokens = AmountField(label=_("Tokens a day"), required=False, placeholder=_("No limit"))

    def __init__(self, person: User, admin: User, data: QueryDict | None = None) -> None:
        initial = {name: getattr(person, name) for name in self.base_fields}
        super().__init__(data, initial=initial, auto_id=f"person-{person.pk}-%s")
        self.person = person
        self.is_oneself = person == admin

    def clean(self) -> None:
        # So there is always an admin.
        if self.is_oneself and {"is_active", "is_staff"} & self.cleaned_data.keys():
            raise ValidationError(_("Only another admin can change this for you."))
