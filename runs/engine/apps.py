from importlib import import_module

from django.apps import AppConfig


class EngineConfig(AppConfig):
    name = "runs.engine"

    def ready(self) -> None:
        # Importing the module connects its signal receivers.
        import_module("runs.engine.deletion")
