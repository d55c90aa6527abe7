from datetime import timedelta
from typing import Any

from django.contrib.auth import forms
from django.core.exceptions import ValidationError
from django.forms import ModelForm
from django.utils.translation import gettext_lazy as _

from builder.accounts import throttle
from builder.accounts.models import User

WINDOW = timedelta(minutes=5)
PASSWORD_HELP = _("At least 8 characters, and not a common password.")


class SignInForm(forms.AuthenticationForm):
    error_messages = {
        "invalid_login": _("That name and password do not match."),
        "inactive": _("This account is switched off."),
    }

    def clean(self) -> dict[str, Any]:
        assert self.request
        name = self.cleaned_data.get("username", "").casefold()
        address = self.request.META.get("REMOTE_ADDR")
        # One address cannot lock a person out everywhere; many cannot guess without end.
        limits = {f"try {address} {name}": 5, f"try from {address}": 30, f"try as {name}": 50}
        # Counted first, so that guesses sent at once are counted too.
        if not all(throttle.allow(key, limit, WINDOW) for key, limit in limits.items()):
            raise ValidationError(_("Too many attempts. Try again in five minutes."), "throttled")
        cleaned = super().clean()
        if self.get_user():
            for key in limits:
                throttle.take_back(key)
        return cleaned


class JoinForm(forms.UserCreationForm):  # type: ignore[type-arg]
    class Meta(forms.UserCreationForm.Meta):
        model = User
        help_texts = {"username": _("Letters, digits and @ . + - _")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password1"].help_text = PASSWORD_HELP
        self.fields["password2"].help_text = ""


class ResetPasswordForm(forms.SetPasswordForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = PASSWORD_HELP
        self.fields["new_password2"].help_text = ""


class ChangePasswordForm(ResetPasswordForm, forms.PasswordChangeForm):
    pass


class PersonForm(ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ["daily_tokens", "is_staff", "is_active"]
