"""Checks, as Django starts, that the environment names a model API that exists."""

from django.apps import AppConfig
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from builder.providers.apis import APIS


class ProvidersConfig(AppConfig):
    name = "builder.providers"

    def ready(self) -> None:
        if settings.ENVIRONMENT_API not in APIS:
            raise ImproperlyConfigured(f"GPTSMITH_MODEL_API must be one of {', '.join(APIS)}.")
