from django import template

from builder.gpts import scrubbing

register = template.Library()
register.filter("missing_keys", scrubbing.missing_from)
