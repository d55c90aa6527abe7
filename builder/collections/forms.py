"""The form for a collection's name and description."""

from django import forms
from django.utils.translation import gettext_lazy as _

# As in the API.
MAX_NAME_LENGTH = 256
MAX_DESCRIPTION_LENGTH = 512


class CollectionForm(forms.Form):
    name = forms.CharField(
        label=_("Name"),
        max_length=MAX_NAME_LENGTH,
        error_messages={"required": _("Give the collection a name.")},
        widget=forms.TextInput({"autocomplete": "off", "autofocus": True}),
    )
    description = forms.CharField(
        label=_("Description"),
        required=False,
        max_length=MAX_DESCRIPTION_LENGTH,
        widget=forms.Textarea({"rows": 3}),
    )

    def clean_name(self) -> str:
        return " ".join(self.cleaned_data["name"].split())
