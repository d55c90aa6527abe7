"""The forms that add a web page or a pasted text, and those of Settings → Search."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from builder.functions.schema import check_url
from builder.knowledge.embedding import embedders
from builder.knowledge.models import Index
from builder.lib import event_loop
from builder.providers import client
from builder.providers.errors import ModelError
from builder.providers.forms import ConnectionField


class WebPageForm(forms.Form):
    url = forms.CharField(
        label=_("Address"),
        max_length=4000,
        help_text=_("A page or a file. It is fetched once, now, and its scripts are not run."),
        widget=forms.TextInput({"placeholder": "https://example.com/help", "autofocus": True}),
    )

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"].replace("{", "%7B").replace("}", "%7D")
        if "://" not in url:
            url = f"https://{url}"
        try:
            return check_url(url)
        except ValueError:
            raise ValidationError(_("Give a web address, with no password in it.")) from None


class PastedTextForm(forms.Form):
    title = forms.CharField(
        label=_("Title"), max_length=200, widget=forms.TextInput({"autofocus": True})
    )
    text = forms.CharField(label=_("Text"), widget=forms.Textarea({"rows": 12}))


class IndexForm(forms.ModelForm):  # type: ignore[type-arg]
    connection = ConnectionField()

    class Meta:
        model = Index
        fields = ["source", "connection", "model"]
        labels = {"source": _("Search by meaning with"), "model": _("Embedding model")}

    def clean(self) -> None:
        cleaned = self.cleaned_data
        if self.errors or cleaned["source"] != Index.Source.SERVER:
            return
        for name in ("connection", "model"):
            if not cleaned[name]:
                message = _("Choose a connection, and name its embedding model.")
                raise ValidationError({name: message})
        # A slip here would throw every vector away, so the model is tried first.
        try:
            embedder = embedders.ServerEmbedder(cleaned["connection"].endpoint(), cleaned["model"])
            embedder.embed("A test")
        except ModelError as error:
            raise _blamed(error, "connection", "model") from None


class RerankerForm(forms.ModelForm):  # type: ignore[type-arg]
    reranker = forms.ChoiceField(label=_("Rerank with"), choices=Index.Reranker.choices)
    reranker_connection = ConnectionField()

    class Meta:
        model = Index
        fields = ["reranker", "reranker_connection", "reranker_model"]
        labels = {"reranker_model": _("Reranking model")}

    def __init__(self, data: Any, instance: Index) -> None:
        super().__init__(data, instance=instance, initial={"reranker": instance.reranker_source})

    def clean(self) -> None:
        cleaned = self.cleaned_data
        if self.errors or cleaned["reranker"] != Index.Reranker.SERVER:
            return
        for name in ("reranker_connection", "reranker_model"):
            if not cleaned[name]:
                message = _("Choose a connection, and name its reranking model.")
                raise ValidationError({name: message})
        try:
            endpoint = cleaned["reranker_connection"].endpoint()
            call = client.rerank(endpoint, cleaned["reranker_model"], "A test", ["One", "Two"])
            event_loop.submit(call).result()
        except ModelError as error:
            raise _blamed(error, "reranker_connection", "reranker_model") from None


def _blamed(error: ModelError, connection_field: str, model_field: str) -> ValidationError:
    """A server's error, at the field that is likelier to be wrong."""
    at_fault = connection_field if error.is_about_account or error.retryable else model_field
    return ValidationError({at_fault: str(error)})
