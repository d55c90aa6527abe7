"""The Django project: settings, commands, the server, and what spans every app."""

from gptsmith.celery import app as celery_app

__all__ = ["celery_app"]
__version__ = "0.1.0"
