"""Guesses which values of a curl command are settings, and which are only examples.

Either way the request keeps the value's place: a setting is fixed, and an example is required of
the model. The builder sees each guess in the form.
"""

import re
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from builder.functions.forms.parameters import fixed_row_values

MAX_EXAMPLE_LENGTH = 1000
# What manuals write where a value goes: {city}, {{city}}, <city>, $CITY, :city or YOUR_CITY.
STAND_IN = re.compile(r"\{\{?\s*[\w.-]+\s*\}\}?|<[\w -]+>|\$\{?[A-Z_]+\}?|:[a-z_]+|YOUR[-_]\w+")
# The names of what a person asks about, in lower case and with nothing between their words.
VARIES = re.compile(
    r"q|query|question|search(term|text|query)?|term|keywords?|prompt|input|text|messages?|msg"
    r"|content|body|subject|title|summary|description|notes?|comment|reason"
    r"|(first|last|full|customer)?name|email|phone|address|city|location|zip(code)?|postcode"
    r"|lat(itude)?|lng|lon(gitude)?|(start|end|from|to|due)?date|amount|quantity|qty"
    r"|id|sku|isbn|symbol|(order|ticket|invoice|customer|product|item|tracking)(id|no|number)"
)


def row_for(name: str, value: Any) -> dict[str, Any]:
    """The initial values of a parameter's row. It has the value for both of its choices."""
    row: dict[str, Any] = fixed_row_values(value) | {"name": name, "required": True}
    if isinstance(value, str) and STAND_IN.fullmatch(value):
        return row | {"source": "", "value": ""}
    row["sample"] = row["value"]
    if _has_stand_in(value) or VARIES.fullmatch(re.sub(r"[-_. ]", "", name.lower())):
        row["source"] = ""
        if row["value"]:
            example = Truncator(" ".join(row["value"].split())).chars(MAX_EXAMPLE_LENGTH)
            row["description"] = _("For example: %(value)s") % {"value": example}
    return row


def _has_stand_in(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_stand_in, value.values()))
    if isinstance(value, list):
        return any(map(_has_stand_in, value))
    return isinstance(value, str) and bool(STAND_IN.fullmatch(value))
