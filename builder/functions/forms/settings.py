"""The admin's forms for private hosts, and for the services of the built-in tools."""

import ipaddress
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from builder.accounts import vault
from builder.functions import web_search
from builder.functions.forms.fields import url_field
from builder.functions.models import Services
from builder.functions.schema import origin
from builder.lib import event_loop, outbound
from builder.providers.forms import ConnectionField


class PrivateHostForm(forms.Form):
    """Adds a host or a network that functions may reach."""

    entry = forms.CharField(
        label=_("Host"),
        max_length=300,
        help_text=_("A name or an address, with or without a port, or a network like 10.1.0.0/16."),
        widget=forms.TextInput({"placeholder": "127.0.0.1:9000"}),
    )

    def clean_entry(self) -> str:
        entry: str = self.cleaned_data["entry"].lower()
        with suppress(ValueError):
            ipaddress.ip_network(entry, strict=False)
            return entry
        with suppress(ValueError):
            parts = urlsplit(entry if "://" in entry else f"//{entry}")
            if parts.hostname and parts.port != 0 and not set(parts.netloc) & set(" ,*@"):
                return parts.netloc
        raise ValidationError(_("Give one host, such as 127.0.0.1 or crm.internal:8080."))


class ServicesForm(forms.ModelForm):  # type: ignore[type-arg]
    """The search service and the image model. A changed search service is tried first."""

    search_url = url_field(
        _("Its address"), required=False, help_text=_("For Brave, leave this empty.")
    )
    key = forms.CharField(
        label=_("API key"),
        required=False,
        help_text=_("Stored encrypted. Leave it empty to keep the one that is stored."),
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    image_connection = ConnectionField()

    class Meta:
        model = Services
        fields = ["search", "search_url", "image_connection", "image_model"]
        labels = {"search": _("Search service"), "image_model": _("Image model")}

    def clean(self) -> None:
        cleaned = self.cleaned_data
        if self.errors:
            return
        if cleaned["image_connection"] and not cleaned["image_model"]:
            self.add_error("image_model", _("Name the model that draws."))
        search_changed = {"search", "search_url", "key"} & set(self.changed_data)
        if cleaned["search"] == Services.Search.SEARXNG and not cleaned["search_url"]:
            self.add_error("search_url", _("Give the address of your SearXNG."))
        elif cleaned["search"] != Services.Search.NONE and search_changed:
            self._try_search(cleaned)

    def _try_search(self, cleaned: dict[str, Any]) -> None:
        cleaned["search_url"] = cleaned["search_url"].rstrip("/").removesuffix("/search")
        url = cleaned["search_url"] or web_search.BRAVE_URL
        key = cleaned["key"]
        before = self.instance.search_service
        # A stored key goes only to the origin that it was entered for.
        if not key and before and origin(before.url) == origin(url):
            key = before.key
        if cleaned["search"] == Services.Search.BRAVE and not key:
            raise ValidationError({"key": _("Brave needs an API key.")})
        service = web_search.SearchService(cleaned["search"], url, key)
        try:
            event_loop.submit(service.search("weather")).result()
        except outbound.RequestFailed as error:
            raise ValidationError(str(error)) from None
        self.instance.sealed_search_key = vault.seal(key)
