"""The template filters that draw a GPT that has no picture."""

from django.template import Library

from builder.gpts import avatars

register = Library()
register.filter(avatars.initial)
register.filter(avatars.colour)
