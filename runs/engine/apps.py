from importlib import import_module

from django.apps import AppConfig


class EngineConfig(AppConfig):
    name = "runs.engine"

    def ready(self) -> None:
        # It receives signals.
        import_module("runs.engine.deletion")
