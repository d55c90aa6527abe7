from django import template

from builder.gpts.transfer import secret_removal

register = template.Library()
register.filter("missing_keys", secret_removal.missing_from)
