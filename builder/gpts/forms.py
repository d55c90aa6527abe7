"""The Share dialog's form of a link's limits."""

import re
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from builder.gpts.models import Link

ORIGIN = re.compile(r"https?://(\*\.)?[a-z0-9][a-z0-9.-]*(:[0-9]{1,5})?(?=/|$)")


class LimitsForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Link
        fields = [
            "daily_tokens",
            "messages_per_minute",
            "runs_at_once",
            "attach_megabytes",
            "last_day",
            "version",
            "origins",
        ]
        widgets = {
            "last_day": forms.DateInput({"type": "date"}, "%Y-%m-%d"),
            "origins": forms.TextInput({"placeholder": "https://shop.example"}),
        }
        labels = {
            "daily_tokens": _("Tokens a day"),
            "messages_per_minute": _("Messages a minute, per visitor"),
            "runs_at_once": _("Answers at once"),
            "attach_megabytes": _("MB of attachments, per visitor (0: none)"),
            "last_day": _("Last day (UTC)"),
            "version": _("Version"),
            "origins": _("Sites that may embed it"),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        version: Any = self.fields["version"]
        version.queryset = self.instance.gpt.versions.defer("frozen").order_by("-number")
        version.empty_label = _("Always the published one")
        version.label_from_instance = lambda chosen: chosen.number

    def clean_origins(self) -> str:
        origins = []
        for site in re.findall(r"[^\s,，]+", self.cleaned_data["origins"].lower()):
            if "://" not in site:
                site = f"https://{site}"
            origin = ORIGIN.match(site)
            if not origin:
                raise ValidationError(_("Write each site like this: https://shop.example"))
            origins.append(origin[0])
        return " ".join(dict.fromkeys(origins))

    def clean_attach_megabytes(self) -> int:
        return int(self.cleaned_data["attach_megabytes"] or 0)
