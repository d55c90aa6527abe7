"""The form that adds a site, or changes its settings."""

from contextlib import suppress
from typing import Any

import pydantic
from django import forms
from django.utils.translation import gettext_lazy as _

from builder.accounts.models import User
from builder.functions.models import PrivateHost
from builder.knowledge.models import Site
from builder.knowledge.sites import limits
from builder.knowledge.sites.settings import SiteSettings
from builder.lib import event_loop, outbound


class PathsField(forms.CharField):
    """A list of paths, typed one on each line."""

    def __init__(self, label: Any, example: str, help_text: Any) -> None:
        widget = forms.Textarea({"rows": 2, "placeholder": example, "spellcheck": "false"})
        super().__init__(label=label, help_text=help_text, widget=widget, required=False)

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, list):
            return "\n".join(value)
        return value

    def clean(self, value: Any) -> list[str]:
        return [line for line in super().clean(value).splitlines() if line.strip()]


class SiteForm(forms.Form):
    """Once it is valid, `settings` holds what was typed. A site that exists keeps its address."""

    url = forms.CharField(
        label=_("Address of a site or a sitemap"),
        max_length=limits.MAX_ADDRESS_LENGTH,
        help_text=_("The pages under it are read, kept up to date, and linked from answers."),
        widget=forms.TextInput(
            {
                "placeholder": "https://example.com/help",
                "autofocus": True,
                "inputmode": "url",
                "autocapitalize": "off",
                "spellcheck": "false",
            }
        ),
    )
    include = PathsField(
        _("Read only these paths"),
        "/help/",
        _("One on each line. They may lie outside the address's folder."),
    )
    exclude = PathsField(
        _("Leave out these paths"),
        "/help/archive/",
        _(
            "In both lists, a path that starts with / matches from the start of a page's path, "
            "and any other matches anywhere in it. * stands for anything."
        ),
    )
    refresh = forms.ChoiceField(label=_("Look for changes"), choices=Site.Refresh, required=False)
    max_pages = forms.IntegerField(
        label=_("Limit of pages"),
        min_value=1,
        max_value=limits.MAX_PAGES,
        initial=limits.DEFAULT_PAGES,
        required=False,
    )

    settings: SiteSettings

    def __init__(self, data: Any, editor: User, site: Site | None = None) -> None:
        initial = SiteSettings.of(site).model_dump() if site else None
        super().__init__(data, initial=initial)
        self.editor = editor
        self.site = site
        if site:
            del self.fields["url"]
            self.fields["shown"] = forms.CharField(widget=forms.HiddenInput, required=False)
            self.initial["shown"] = SiteSettings.of(site).model_dump_json()

    @property
    def has_options_to_show(self) -> bool:
        """Whether the folded fields hold an error, or paths that were typed."""
        has_error = any(name != "url" for name in self.errors)
        return has_error or bool(self["include"].value() or self["exclude"].value())

    def clean(self) -> None:
        if self.errors:
            return
        typed = {name: value for name, value in self.cleaned_data.items() if value}
        shown = typed.pop("shown", "")
        if self.site:
            typed["url"] = self.site.url
        try:
            self.settings = SiteSettings(**typed)
        except pydantic.ValidationError as error:
            for fault in error.errors():
                message = fault.get("ctx", {}).get("error", fault["msg"])
                self._refuse(str(fault["loc"][0]), str(message))
            return
        if self.site and shown:
            self._keep_changes_from_elsewhere(self.site, shown)
        if self._changes_what_is_read():
            self._check_host()

    def _keep_changes_from_elsewhere(self, site: Site, shown: str) -> None:
        """Takes from the form only what differs from the settings that it was opened with."""
        with suppress(pydantic.ValidationError):
            before = SiteSettings.model_validate_json(shown)
            changed = {
                name: value for name, value in self.settings if value != getattr(before, name)
            }
            self.settings = SiteSettings.of(site).model_copy(update=changed)

    def _changes_what_is_read(self) -> bool:
        if not self.site:
            return True
        before = SiteSettings.of(self.site).model_dump(exclude={"refresh"})
        return before != self.settings.model_dump(exclude={"refresh"})

    def _check_host(self) -> None:
        allowed = PrivateHost.objects.open_to(self.editor.pk)
        try:
            event_loop.submit(outbound.check_permitted(self.settings.url, allowed)).result()
        except outbound.RequestFailed as error:
            self._refuse("url", str(error))

    def _refuse(self, name: str, message: str) -> None:
        self.add_error(name if name in self.fields else None, message)
