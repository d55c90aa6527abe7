"""The Share dialog's forms: a link's name and limits, and a person's role."""

import re
from datetime import date
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.formats import date_format
from django.utils.translation import gettext_lazy as _

from builder.accounts.models import User
from builder.accounts.saving import AmountField
from builder.gpts.models import GPT, Link
from builder.knowledge.models import Collection

ORIGIN = re.compile(r"https?://(\*\.)?[a-z0-9][a-z0-9.-]*(:[0-9]{1,5})?(?=/|$)")
MAX_NAME_LENGTH = 60
MAX_ORIGINS_LENGTH = 2000
INCOMPLETE_DATE = _("Give a whole date, or clear it for no last day.")
ROLES = {"use": _("Can use"), "edit": _("Can edit")}


class LinkForm(forms.Form):
    """What an owner can change about a link."""

    name = forms.CharField(
        label=_("Name of the link"),
        required=False,
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    daily_tokens = AmountField(
        label=_("Tokens a day"),
        help_text=_("500,000 tokens are about 300 answers."),
    )
    last_day = forms.DateField(
        label=_("Last day (UTC)"),
        required=False,
        help_text=_("Leave it empty to keep the link open."),
        error_messages={"invalid": INCOMPLETE_DATE},
        widget=forms.DateInput({"type": "date", "data-incomplete": INCOMPLETE_DATE}, "%Y-%m-%d"),
    )
    messages_per_minute = AmountField(label=_("Messages a minute, per visitor"), min_value=1)
    runs_at_once = AmountField(label=_("Answers at once"), min_value=1)
    attach_megabytes = AmountField(
        label=_("MB of attachments, per visitor"),
        required=False,
        help_text=_("With 0, visitors cannot attach files."),
    )
    version = forms.TypedChoiceField(
        label=_("Version"), required=False, coerce=int, empty_value=None
    )
    origins = forms.CharField(
        label=_("Sites that may embed it"),
        required=False,
        widget=forms.TextInput({"placeholder": "https://shop.example"}),
    )

    def __init__(self, link: Link, data: QueryDict | None = None) -> None:
        initial = {name: link.serializable_value(name) for name in self.base_fields}
        initial["name"] = link.title
        super().__init__(data, initial=initial, auto_id=f"link-{link.pk}-%s")
        self.link = link
        self._version_names = {
            pk: _("Always use version %(number)s") % {"number": number}
            for pk, number in link.gpt.versions.order_by("-number").values_list("pk", "number")
        }
        version: Any = self.fields["version"]
        version.choices = {"": _("The published version"), **self._version_names}

    def clean_name(self) -> str:
        name = " ".join(self.cleaned_data["name"].split())
        if len(name) > MAX_NAME_LENGTH:
            message = _("A name may have up to %(limit)s characters.")
            raise ValidationError(message % {"limit": MAX_NAME_LENGTH})
        return name

    def clean_last_day(self) -> date | None:
        day: date | None = self.cleaned_data["last_day"]
        # A browser sends the years 2, 20 and 202 while 2027 is typed, and each would end the link.
        if day and day.year < 1000:
            raise ValidationError(INCOMPLETE_DATE)
        return day

    def clean_origins(self) -> str:
        origins = []
        for site in re.findall(r"[^\s,，]+", self.cleaned_data["origins"].lower()):
            # A word with no dot is more likely half of a mistyped name than a site.
            if "://" not in site and re.search("[.:]|^localhost$", site):
                site = f"https://{site}"
            origin = ORIGIN.match(site)
            if not origin:
                raise ValidationError(_("Write each site like this: https://shop.example"))
            origins.append(origin[0])
        listed = " ".join(dict.fromkeys(origins))
        if len(listed) > MAX_ORIGINS_LENGTH:
            raise ValidationError(_("That is too many sites for one link. Create another link."))
        return listed

    def clean_attach_megabytes(self) -> int:
        return int(self.cleaned_data["attach_megabytes"] or 0)

    @property
    def summaries(self) -> dict[str, str]:
        """The line that stands for each fold while it is closed."""
        return {
            "limits": " · ".join(map(str, self._limits())),
            "embedding": ", ".join(self.link.origins.split()) or str(_("On no site yet")),
        }

    def _limits(self) -> list[Any]:
        link = self.link
        parts: list[Any] = []
        if link.last_day:
            wording = _("Ended on %(day)s") if link.has_ended else _("Until %(day)s")
            parts.append(wording % {"day": date_format(link.last_day)})
        parts.append(_("%(tokens)s tokens a day") % {"tokens": f"{link.daily_tokens:,}"})
        if link.attach_megabytes:
            parts.append(_("%(size)s MB of attachments") % {"size": f"{link.attach_megabytes:,}"})
        else:
            parts.append(_("No attachments"))
        if link.version_id:
            parts.append(self._version_names[link.version_id])
        return parts


class RoleForm(forms.Form):
    """Gives a person a role in a GPT or a collection. With no role, it takes theirs away."""

    username = forms.CharField(
        label=_("Username"),
        error_messages={"required": _("Type the username of the person to add.")},
    )
    role = forms.ChoiceField(label=_("Role"), choices=ROLES, required=False)

    def __init__(self, shared: GPT | Collection, data: QueryDict) -> None:
        super().__init__(data)
        self.shared = shared

    def clean_username(self) -> User:
        username = User.normalize_username(self.cleaned_data["username"])
        user = User.objects.filter(username__iexact=username).first()
        if not user:
            raise ValidationError(_("Nobody has that username. An admin can invite them."))
        if user.pk == self.shared.owner_id:
            raise ValidationError(_("That is you. As its owner, you can use and edit it already."))
        return user

    def save(self) -> None:
        self.shared.set_role(self.cleaned_data["username"], self.cleaned_data["role"])
