from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from builder.accounts import vault
from builder.providers.client import Endpoint
from builder.providers.models import Connection, Model

CONTEXT_SIZES: dict[str, Any] = {"min_value": 1024, "max_value": 100_000_000}


class ConnectionField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def __init__(self) -> None:
        servers = Connection.objects.exclude(kind=Connection.Kind.BUILT_IN)
        super().__init__(servers, label=_("Connection"), empty_label=_("None"), required=False)

    def label_from_instance(self, obj: Connection) -> str:
        return obj.name


class ServerForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100, required=False)
    base_url = forms.CharField(
        label=_("Base URL"),
        max_length=500,
        widget=forms.URLInput(attrs={"placeholder": "https://example.com/v1"}),
    )
    key = forms.CharField(
        label=_("API key"),
        required=False,
        help_text=_("Stored encrypted and never shown again. Leave it empty if none is needed."),
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
        validators=[RegexValidator(r"^[!-~]*$", _("A key has no spaces or non-ASCII characters."))],
    )
    api = forms.ChoiceField(
        label=_("It speaks"),
        choices=Connection.Api,
        required=False,
        help_text=_("Some of OpenAI's models call tools only through Responses."),
    )

    def __init__(self, data: QueryDict | None, connection: Connection) -> None:
        initial = {"name": connection.name, "base_url": connection.base_url, "api": connection.api}
        super().__init__(data, initial=initial)
        self.connection = connection
        if connection.sealed_key:
            self.fields["key"].help_text = _("A key is stored. Leave this empty to keep it.")

    def clean_base_url(self) -> str:
        url: str = (
            self.cleaned_data["base_url"]
            .rstrip("/")
            .removesuffix("/chat/completions")
            .removesuffix("/responses")
        )
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or " " in url:
            raise ValidationError(_("Give an address that starts with http:// or https://."))
        if parts.username or parts.query:
            raise ValidationError(_("Leave out any password and anything after “?”."))
        if "YOUR-RESOURCE" in url:
            raise ValidationError(_("Replace YOUR-RESOURCE with the name of your resource."))
        return url

    def clean_key(self) -> str:
        key: str = self.cleaned_data["key"]
        if key or not self.connection.sealed_key or "base_url" not in self.cleaned_data:
            return key
        if urlsplit(self.cleaned_data["base_url"])[:2] != urlsplit(self.connection.base_url)[:2]:
            raise ValidationError(_("The host has changed, so enter the key again."))
        try:
            return vault.unseal(self.connection.sealed_key)
        except vault.DecryptionFailed as error:
            raise ValidationError(str(error)) from None

    def clean_api(self) -> str:
        return str(self.cleaned_data["api"] or Connection.Api.CHAT)

    def endpoint(self) -> Endpoint:
        return Endpoint(
            self.cleaned_data["base_url"], self.cleaned_data["key"], self.cleaned_data["api"]
        )

    def save(self) -> Connection:
        self.connection.base_url = self.cleaned_data["base_url"]
        self.connection.api = self.cleaned_data["api"]
        host = urlsplit(self.connection.base_url).hostname or ""
        self.connection.name = self.cleaned_data["name"] or host[:100]
        self.connection.sealed_key = vault.seal(self.cleaned_data["key"])
        self.connection.save()
        return self.connection


class ModelForm(forms.Form):
    model = forms.CharField(
        label=_("Model"),
        max_length=200,
        help_text=_("Type its name, or list the server's models and pick one."),
        widget=forms.TextInput(attrs={"list": "model-names", "autocomplete": "off"}),
    )
    context_size = forms.IntegerField(
        label=_("Context size"),
        required=False,
        help_text=_("In tokens. If empty: what the server says, or else 128,000."),
        **CONTEXT_SIZES,
    )


class AbilitiesForm(forms.Form):
    sees = forms.BooleanField(required=False)
    context_size = forms.IntegerField(**CONTEXT_SIZES)


class GgufForm(forms.Form):
    path = forms.CharField(
        label=_("Your own GGUF file"),
        help_text=_("Its full path on the computer that runs GPTsmith."),
    )

    def clean_path(self) -> Path:
        path = Path(self.cleaned_data["path"].strip("\"'"))
        try:
            path = path.expanduser().resolve()
            if not path.is_file():
                raise ValidationError(_("There is no file at that path."))
            with path.open("rb") as file:
                if file.read(4) != b"GGUF":
                    raise ValidationError(_("That is not a GGUF file."))
        except (OSError, RuntimeError):
            raise ValidationError(_("That file cannot be read.")) from None
        if Model.objects.filter(name=path.stem, connection__kind="built_in").exists():
            raise ValidationError(_("A built-in model of that name has been added already."))
        return path
