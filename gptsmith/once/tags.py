"""The template tags that give a form its token. site.js renews it for the form's next use."""

import secrets

from django.template import Library
from django.utils.html import format_html

FIELD = "once"

register = Library()


@register.simple_tag
def once() -> str:
    """A hidden field, for a form."""
    return format_html('<input type="hidden" {} autocomplete="off">', once_button())


@register.simple_tag
def once_button() -> str:
    """The attributes for a button that has no form, or whose form has other uses too."""
    return format_html('name="{}" value="{}"', FIELD, secrets.token_hex(16))
