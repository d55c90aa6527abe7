"""What the forms of all kinds of function share: authentication, and Test."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from builder.accounts.models import Asker
from builder.accounts.requests import UserRequest
from builder.functions import caller, credentials
from builder.functions.action import Action
from builder.functions.caller import FunctionCaller
from builder.functions.models import PrivateHost
from builder.functions.schema import Auth, Function, check_header, check_url, origin
from builder.lib import event_loop, outbound
from builder.lib.addresses import AllowedHosts

AUTH_KINDS = {
    "none": _("None"),
    "bearer": _("API key: bearer token"),
    "header": _("API key: in a header"),
    "query": _("API key: in the query"),
    "basic": _("Name and password (basic)"),
    "oauth": _("OAuth 2: each person signs in"),
}
OAUTH_FIELDS = ("client_id", "authorization_url", "token_url")


def validator(check: Callable[[str], str]) -> Callable[[str], None]:
    def validate(value: str) -> None:
        try:
            check(value)
        except ValueError as error:
            raise ValidationError(str(error)) from None

    return validate


def url_field(label: Any, example: str, **options: Any) -> forms.CharField:
    widget = forms.TextInput({"placeholder": example, "autocomplete": "off"})
    return forms.CharField(
        label=label, max_length=4000, validators=[validator(check_url)], widget=widget, **options
    )


class AuthForm(forms.Form):
    prefix = "auth"

    kind = forms.ChoiceField(label=_("Authentication"), choices=AUTH_KINDS, required=False)
    name = forms.CharField(
        label=_("Key's name"),
        max_length=100,
        required=False,
        widget=forms.TextInput({"placeholder": "X-API-Key", "autocomplete": "off"}),
    )
    client_id = forms.CharField(label=_("Client ID"), max_length=500, required=False)
    secret = forms.CharField(
        label=_("Secret"),
        max_length=8000,
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
    )
    authorization_url = url_field(_("Authorization URL"), "", required=False)
    token_url = url_field(_("Token URL"), "", required=False)
    scope = forms.CharField(label=_("Scope"), max_length=2000, required=False)

    @classmethod
    def showing(cls, auth: Auth) -> "AuthForm":
        form = cls(initial=auth.model_dump(exclude={"secret"}))
        if auth.secret:
            form.fields["secret"].widget.attrs["placeholder"] = _("Stored; leave empty to keep it")
        return form

    def clean(self) -> None:
        cleaned = self.cleaned_data
        kind = cleaned["kind"] = cleaned.get("kind") or "none"
        needed = {"header": ["name"], "query": ["name"], "oauth": OAUTH_FIELDS}.get(kind, [])
        for name in needed:
            if cleaned.get(name) == "":
                self.add_error(name, self.fields[name].error_messages["required"])
        secret = cleaned.get("secret", "")
        if kind == "header" and cleaned.get("name"):
            validator(check_header)(cleaned["name"])
        as_typed = kind in ("bearer", "header") or (kind == "basic" and ":" not in secret)
        if as_typed and not (secret.isascii() and secret.isprintable()):
            self.add_error("secret", _("A header holds only ASCII characters."))
        used = {"kind", "secret", *needed, *(["scope"] if kind == "oauth" else [])}
        self.cleaned_data = {name: value for name, value in cleaned.items() if name in used}


class FunctionForm(forms.Form):
    """Its buttons post it with an action. Only the result is swapped in, so that a typed secret
    stays in its field."""

    prefix = "function"

    def __init__(self, request: UserRequest, before: Any, owner_id: int, taken: set[str]) -> None:
        self.before, self.owner_id, self.taken = before, owner_id, taken
        self.asker = Asker(request.user.pk)
        self.editor_id = request.user.pk or 0
        self.is_trusted = self.editor_id == owner_id or request.user.is_staff
        data = request.POST if request.method == "POST" else None
        super().__init__(data, request.FILES or None, initial=self.shown() if before else None)
        shown = before.auth if before else Auth()
        self.auth = AuthForm.showing(shown) if data is None else AuthForm(data)

    def shown(self) -> dict[str, Any]:
        return dict(self.before.model_dump(include=set(self.base_fields)))

    def declared(self, kept: dict[str, Any]) -> Function:
        """The function that the fields describe, with these other values."""
        raise NotImplementedError

    def samples(self, action: Action) -> dict[str, Any]:
        raise NotImplementedError

    def keep(self, function: Any) -> None:
        """Stores what the function refers to."""
        if self.typed_secret:
            credentials.store(function, self.typed_secret, self.owner_id)

    def changes(self) -> list[str]:
        """What has changed in the function that the builder did not type."""
        return []

    def problems(self) -> list[str]:
        """What is wrong, each with the field that it is in."""
        return [
            f"{form.fields[name].label}: {error}" if name in form.fields else str(error)
            for form in (self, self.auth)
            for name, errors in form.errors.items()
            for error in errors
        ]

    @property
    def typed_secret(self) -> str:
        return (
            str(self.auth.cleaned_data["secret"])
            if self.auth.cleaned_data["kind"] != "none"
            else ""
        )

    def function(self) -> Function:
        if problems := self.problems():
            raise ValidationError(problems)
        auth = Auth(**self.auth.cleaned_data | {"secret": ""})
        if (
            self.before
            and auth.kind != "none"
            and (auth.kind == "oauth") == (self.before.auth.kind == "oauth")
        ):
            auth.secret = self.before.auth.secret
        function = self.declared({"auth": auth, **({"id": self.before.id} if self.before else {})})
        self.caller(function)
        if not self.is_trusted:
            was_untrusted = self.before and self.before.untrusted
            function.untrusted = bool(was_untrusted or self._new_requests(function))
        return function

    def caller(self, function: Function) -> FunctionCaller:
        if function.auth.kind != "none" and not self.typed_secret:
            if function.auth.secret and not credentials.stored(function, self.owner_id):
                raise ValidationError(_("The host has changed, so enter the secret again."))
            if function.auth.lacks_secret:
                raise ValidationError(_("Enter the secret, or choose no authentication."))
        caller = FunctionCaller.of(function, self.owner_id, self.asker, self.typed_secret)
        return replace(caller, allowed=self.allowed)

    @cached_property
    def allowed(self) -> AllowedHosts:
        """The private hosts of the person in the editor, who need not be the owner."""
        return PrivateHost.objects.open_to(self.editor_id)

    @property
    def saving_opens_hosts(self) -> bool:
        """Whether this save would let someone else's function reach the hosts for admins."""
        if not (self.before and self.before.untrusted and self.is_trusted):
            return False
        hosts = PrivateHost.objects
        return hosts.open_to(self.owner_id) != hosts.open_to(None)

    def check_hosts(self, function: Function) -> None:
        """Refuses an editor's new request to a host for admins, as it would fail in every run."""
        if self.is_trusted or not self.allowed.withheld:
            return
        try:
            for url in {origin(url): url for _method, url in self._new_requests(function)}.values():
                event_loop.submit(outbound.check_not_withheld(url, self.allowed)).result()
        except outbound.RequestFailed as error:
            raise ValidationError(str(error)) from None

    def _new_requests(self, function: Function) -> set[tuple[str, str]]:
        return _requests(function) - (_requests(self.before) if self.before else set())


def _requests(function: Function) -> set[tuple[str, str]]:
    """What a function asks for, and where. The tools of an MCP server share one address."""
    found = {(a.name if a.method == "MCP" else a.method, a.url) for a in caller.actions(function)}
    found.add(("POST", function.auth.token_url))
    return {(what, url) for what, url in found if url}
