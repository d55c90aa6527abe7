"""The dialog of OpenAPI actions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from builder.functions import stored
from builder.functions.forms.auth import AuthForm
from builder.functions.forms.base import Fragment
from builder.functions.forms.choices import Decision
from builder.functions.forms.fields import url_field
from builder.functions.forms.listed import ListedForm
from builder.functions.kinds.openapi import document
from builder.functions.kinds.openapi.function import OpenApi
from builder.functions.kinds.openapi.operation import Operation
from builder.functions.schema import origin
from builder.lib import event_loop, outbound
from builder.lib.addresses import AllowedHosts

# A longer document would make the text box slow, so it is kept unless another is given.
MAX_SHOWN_LENGTH = 300_000


@dataclass(frozen=True)
class DocumentSource:
    """A document's text, and the address that it came from, if any."""

    text: str
    url: str = ""
    # The name of the file or the address that was given in the dialog.
    given_as: str = ""


def base_url_field() -> forms.CharField:
    help_text = _("Only to replace the server that the schema names.")
    return url_field(_("Base URL"), required=False, help_text=help_text)


class OpenApiForm(ListedForm):
    model = OpenApi
    dialog_template = "functions/openapi.html"

    text = forms.CharField(
        label=_("Schema"),
        required=False,
        strip=False,
        help_text=_(
            "The text under Schema in a ChatGPT Action, or any OpenAPI 3 or Swagger 2.0 file."
        ),
        widget=forms.Textarea(
            {"rows": 7, "class": "mono", "spellcheck": "false", "autofocus": True}
        ),
    )
    file = forms.FileField(label=_("Or a file"), required=False)
    address = url_field(_("Or its address"), "https://shop.example/openapi.json", required=False)
    # Which of those three the builder used last.
    latest = forms.CharField(required=False, widget=forms.HiddenInput)
    base_url = base_url_field()

    def initial_values(self) -> dict[str, Any]:
        text = stored.load(self.before.document)
        if len(text) > MAX_SHOWN_LENGTH:
            return {"base_url": self.before.base_url}
        return {"base_url": self.before.base_url, "text": text}

    @cached_property
    def source(self) -> DocumentSource:
        """The document that the builder gave last, or else the saved one."""
        cleaned = self.cleaned_data if self.is_bound else {}
        saved = stored.load(self.before.document) if self.before else ""
        text = cleaned.get("text", "").replace("\r\n", "\n")
        # The box opens with the saved document, which nobody has just given.
        is_pasted = bool(text.strip()) and text != saved.replace("\r\n", "\n")
        given = {"text": is_pasted, "file": cleaned.get("file"), "address": cleaned.get("address")}
        if not text.strip():
            text = saved
        elif cleaned["latest"] == "text":
            given["text"] = True
        used = next((name for name in [cleaned.get("latest", ""), *given] if given.get(name)), "")
        if used == "file":
            file = cleaned["file"]
            return DocumentSource(
                document.text_of(file.read(document.MAX_BYTES + 1)), given_as=file.name
            )
        if used == "address":
            return _fetch(cleaned["address"], self.editor.allowed_hosts)
        if not text:
            raise ValidationError(_("Paste a schema, choose a file or give an address."))
        return DocumentSource(text, self.before.source_url if self.before else "")

    @cached_property
    def document(self) -> document.OpenApiDocument:
        base_url = self.cleaned_data["base_url"] if self.is_bound else self.before.base_url
        try:
            return document.read(self.source.text, base_url, self.source.url)
        except ValueError as error:
            raise ValidationError(str(error)) from None

    @cached_property
    def keyless(self) -> set[str]:
        """The names of the operations on another origin than the one that a secret is for."""
        home = origin(self.document.url)
        return {operation.name for operation in self.items() if origin(operation.url) != home}

    def items(self) -> list[Operation]:
        return self.document.operations

    def saved_decisions(self) -> dict[str, Decision]:
        before = self.before
        saved_text = stored.load(before.document)
        listed = self.items()
        if saved_text != self.source.text:
            listed = document.read(saved_text, before.base_url, before.source_url).operations
        decisions = {each.name: Decision(ticked=False, effect=each.effect) for each in listed}
        return decisions | {each.name: Decision.to_use(each) for each in before.operations}

    def show_list(self) -> Fragment:
        """The operations, which can be listed before the key is entered."""
        if not self.is_valid():
            raise ValidationError(self.problems())
        is_first_list = not (self.before or self["known"].data)
        is_unset = is_first_list and self.auth["kind"].data == "none"
        if is_unset or "auth-suggested" in self.data:
            return self.list_fragment(suggested=AuthForm.showing(self.document.auth))
        return self.list_fragment()

    def build(self, **common: Any) -> OpenApi:
        return OpenApi(
            name=self.document.title,
            url=self.document.url,
            base_url=self.cleaned_data["base_url"],
            source_url=self.source.url,
            operations=self.chosen(),
            fixed=self.fixed(),
            **common,
        )

    def store(self, function: OpenApi) -> None:
        if self.before and stored.load(self.before.document) == self.source.text:
            function.document = self.before.document
        else:
            function.document = stored.store(self.source.text)


def _fetch(url: str, allowed: AllowedHosts) -> DocumentSource:
    request = outbound.OutboundRequest("GET", url)
    fetching = outbound.fetch(request, allowed, None, document.MAX_BYTES + 1)
    try:
        reply = event_loop.submit(fetching).result()
    except outbound.RequestFailed as error:
        raise ValidationError(str(error)) from None
    if reply.status != 200:
        raise ValidationError(_("The server answered HTTP %(status)d.") % {"status": reply.status})
    if reply.content_type == "text/html" and reply.body.lstrip().startswith(b"<"):
        raise ValidationError(_("That is a web page. Give the address of the JSON or YAML itself."))
    return DocumentSource(document.text_of(reply.body), reply.url, given_as=url)
