"""The Authentication part of a function's dialog."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from builder.functions import schema
from builder.functions.forms.fields import url_field, validator
from builder.functions.schema import Auth, check_header, fits_in_header

AUTH_KINDS = {
    "none": _("None"),
    "bearer": _("API key: bearer token"),
    "header": _("API key: in a header"),
    "query": _("API key: in the address"),
    "basic": _("Name and password (basic)"),
    "oauth": _("OAuth 2: each person signs in"),
}
REQUIRED_FIELDS = {
    "header": ["name"],
    "query": ["name"],
    "oauth": ["client_id", "authorization_url", "token_url"],
}
# The buttons that save a function and then send the builder to sign in to its server.
SIGN_IN_BUTTONS = ("sign_in", "register")
OAUTH_FIELDS = (*REQUIRED_FIELDS["oauth"], "scope", "omit_resource")


class AuthForm(forms.Form):
    """The fields of every kind of authentication. Cleaning keeps those of the chosen kind."""

    prefix = "auth"

    kind = forms.ChoiceField(label=_("Authentication"), choices=AUTH_KINDS, required=False)
    name = forms.CharField(
        label=_("Key's name"),
        max_length=schema.MAX_NAME_LENGTH,
        required=False,
        widget=forms.TextInput({"placeholder": "X-API-Key", "autocomplete": "off"}),
    )
    client_id = forms.CharField(
        label=_("Client ID"), max_length=schema.MAX_CLIENT_ID_LENGTH, required=False
    )
    secret = forms.CharField(
        label=_("Secret"),
        max_length=8000,
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
    )
    authorization_url = url_field(_("Authorization URL"), required=False)
    token_url = url_field(_("Token URL"), required=False)
    scope = forms.CharField(label=_("Scope"), max_length=schema.MAX_SCOPE_LENGTH, required=False)
    omit_resource = forms.BooleanField(label=_("Leave out the resource parameter"), required=False)

    def __init__(self, *args: Any, discovers: bool = False, **kwargs: Any) -> None:
        """`discovers` is for a kind of function whose server can say where people sign in."""
        super().__init__(*args, **kwargs)
        self.discovers = discovers
        # Whether the fields that such a server seldom needs are shown from the start.
        self.is_unfolded = any(self.initial.get(name) for name in OAUTH_FIELDS)
        if not discovers:
            del self.fields["omit_resource"]

    @classmethod
    def showing(cls, auth: Auth, discovers: bool = False) -> "AuthForm":
        form = cls(initial=auth.model_dump(exclude={"secret"}), discovers=discovers)
        if auth.secret:
            form.fields["secret"].widget.attrs["placeholder"] = _("Stored; leave empty to keep it")
        return form

    def clean(self) -> None:
        cleaned = self.cleaned_data
        kind = cleaned["kind"] = cleaned.get("kind") or "none"
        required = REQUIRED_FIELDS.get(kind, [])
        has_address = cleaned.get("authorization_url") or cleaned.get("token_url")
        if kind == "oauth" and self.discovers and not has_address:
            required = ["client_id"] if cleaned.get("secret") else []
        for name in required:
            if cleaned.get(name) == "":
                self.add_error(name, self.fields[name].error_messages["required"])
        if kind == "header" and cleaned.get("name"):
            validator(check_header)(cleaned["name"])
        secret = cleaned.get("secret", "")
        is_sent_as_typed = kind in ("bearer", "header") or (kind == "basic" and ":" not in secret)
        if is_sent_as_typed and not fits_in_header(secret):
            self.add_error("secret", _("A header holds only ASCII characters."))
        used = {"kind", "secret", *required}
        if kind == "oauth":
            used.update(OAUTH_FIELDS)
        self.cleaned_data = {name: value for name, value in cleaned.items() if name in used}

    @property
    def typed_secret(self) -> str:
        if self.cleaned_data["kind"] == "none":
            return ""
        return str(self.cleaned_data["secret"])

    @property
    def replaces_published(self) -> bool:
        """Whether a typed secret is also for the versions that share the old one."""
        return self.data.get("auth-everywhere") != "false"

    def build(self, before: Auth | None) -> Auth:
        """What the fields describe. It keeps the stored secret, if that can serve the new kind."""
        auth = Auth(**self.cleaned_data | {"secret": ""})
        if before and auth.kind != "none" and (auth.kind == "oauth") == (before.kind == "oauth"):
            auth.secret = before.secret
        if auth.registers_itself:
            auth.secret = ""
        return auth
