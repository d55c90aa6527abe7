"""The forms for connections and models in Settings."""

from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

from django import forms
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.http import QueryDict
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from builder.accounts import vault
from builder.accounts.saving import AmountField
from builder.providers import apis
from builder.providers.client import Endpoint
from builder.providers.errors import ModelError
from builder.providers.models import DEFAULT_CONTEXT_SIZE, MIN_CONTEXT_SIZE, Connection, Model

MAX_CONTEXT_SIZE = 100_000_000


class ConnectionField(forms.ModelChoiceField):  # type: ignore[type-arg]
    """A choice of a model server, for embeddings, reranking or pictures."""

    def __init__(self) -> None:
        servers = Connection.objects.exclude(kind=Connection.Kind.BUILT_IN)
        super().__init__(servers, label=_("Connection"), empty_label=_("None"), required=False)

    def label_from_instance(self, obj: Connection) -> str:
        return obj.name


class ServerForm(forms.Form):
    """Adds or changes a connection to a model server."""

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
        label=_("API format"),
        choices=apis.choices,
        required=False,
        help_text=_("Some of OpenAI's models use actions only through Responses."),
    )

    def __init__(self, data: QueryDict | None, connection: Connection) -> None:
        initial = {"name": connection.name, "base_url": connection.base_url, "api": connection.api}
        super().__init__(data, initial=initial)
        self.connection = connection
        if connection.sealed_key:
            self.fields["key"].help_text = _("A key is stored. Leave this empty to keep it.")

    def clean_base_url(self) -> str:
        url: str = self.cleaned_data["base_url"].rstrip("/")
        for api in apis.APIS.values():
            url = url.removesuffix(api.path)
        try:
            parts = urlsplit(url)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or " " in url:
            raise ValidationError(_("Give an address that starts with http:// or https://."))
        if parts.username or parts.query:
            raise ValidationError(_("Leave out any password and anything after “?”."))
        if "YOUR-RESOURCE" in url:
            raise ValidationError(_("Replace YOUR-RESOURCE with the name of your resource."))
        return url

    def clean_key(self) -> str:
        """The key that was typed, or else the stored one, which never goes to another host."""
        key: str = self.cleaned_data["key"]
        if key or not self.connection.sealed_key or "base_url" not in self.cleaned_data:
            return key
        if _origin(self.cleaned_data["base_url"]) != _origin(self.connection.base_url):
            raise ValidationError(_("The host has changed, so enter the key again."))
        try:
            return vault.unseal(self.connection.sealed_key)
        except vault.DecryptionFailed as error:
            raise ValidationError(str(error)) from None

    def clean_api(self) -> str:
        return str(self.cleaned_data["api"] or apis.DEFAULT_API)

    def endpoint(self) -> Endpoint:
        return Endpoint(
            base_url=self.cleaned_data["base_url"],
            key=self.cleaned_data["key"],
            api_name=self.cleaned_data["api"],
        )

    def changes_endpoint(self) -> bool:
        """Whether calls would go elsewhere than they do now, or with another key."""
        try:
            return not self.connection.pk or self.endpoint() != self.connection.endpoint()
        except ModelError:
            return True

    def save(self) -> Connection:
        self.connection.base_url = self.cleaned_data["base_url"]
        self.connection.api = self.cleaned_data["api"]
        host = urlsplit(self.connection.base_url).hostname or ""
        self.connection.name = self.cleaned_data["name"] or host[:100]
        self.connection.sealed_key = vault.seal(self.cleaned_data["key"])
        self.connection.save()
        return self.connection


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


class ModelForm(forms.Form):
    """The model to test on a connection, or to add to it."""

    model = forms.CharField(
        label=_("Model"),
        max_length=200,
        help_text=_("Type its name, or list the server's models and pick one."),
        widget=forms.TextInput(attrs={"list": "model-names", "autocomplete": "off"}),
    )
    context_size = AmountField(
        label=_("Context size"),
        required=False,
        help_text=format_lazy(
            _("How many tokens it reads at once. If empty: what the server says, or {size}."),
            size=f"{DEFAULT_CONTEXT_SIZE:,}",
        ),
        min_value=MIN_CONTEXT_SIZE,
        max_value=MAX_CONTEXT_SIZE,
    )

    def clean(self) -> None:
        cleaned = self.cleaned_data
        if cleaned.get("context_size") and cleaned.get("model") == "":
            self.add_error("model", _("Name the model that this context size is for."))


class ModelNameForm(forms.Form):
    """Corrects the name by which a model is asked for at its server."""

    model = forms.CharField(
        label=_("Name at the server"),
        max_length=200,
        help_text=_("The new name is tested first. GPTs that use this model follow it."),
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none"}),
    )

    def __init__(self, model: Model, data: QueryDict | None = None) -> None:
        super().__init__(data, initial={"model": model.name}, auto_id=f"model-{model.pk}-%s")


class AbilitiesForm(forms.Form):
    """What a model can take in."""

    sees = forms.BooleanField(label=_("Sees pictures"), required=False)
    context_size = AmountField(
        label=_("Context size"), min_value=MIN_CONTEXT_SIZE, max_value=MAX_CONTEXT_SIZE
    )

    def __init__(self, model: Model, data: QueryDict | None = None) -> None:
        initial = {"sees": model.sees, "context_size": model.context_size}
        super().__init__(data, initial=initial, auto_id=f"model-{model.pk}-%s")


class FallbackForm(forms.Form):
    """Names the model that answers when a GPT's own is out of service."""

    fallback = forms.TypedChoiceField(
        label=_("Fallback model"),
        coerce=int,
        empty_value=None,
        required=False,
        help_text=_(
            "It answers for any GPT whose own model is out of service, and the answer says so. "
            "It is sent that GPT's instructions, excerpts of its files and the conversation."
        ),
    )

    def __init__(self, data: QueryDict | None = None) -> None:
        self.models = Model.objects.in_bulk()
        chosen = next((pk for pk, model in self.models.items() if model.is_fallback), "")
        super().__init__(data, initial={"fallback": chosen})
        choices = [(pk, model.label) for pk, model in self.models.items()]
        field = cast(forms.TypedChoiceField, self.fields["fallback"])
        field.choices = [("", _("None")), *choices]

    def save(self) -> None:
        Model.objects.set_fallback(self.models.get(self.cleaned_data["fallback"]))


class GgufForm(forms.Form):
    """Adds a GGUF file on this computer as a built-in model."""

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
        built_in_models = Model.objects.filter(connection__kind=Connection.Kind.BUILT_IN)
        if built_in_models.filter(name=path.stem).exists():
            raise ValidationError(_("A built-in model of that name has been added already."))
        return path
