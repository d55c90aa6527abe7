"""The `{% icon %}` template tag."""

from functools import cache

from django.template import Library
from django.templatetags.static import static
from django.utils.html import format_html

register = Library()


@register.simple_tag
@cache
def icon(name: str) -> str:
    """The icon with this id in static/icons.svg."""
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name
    )
