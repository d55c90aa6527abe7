from importlib import import_module

from django.apps import AppConfig


class Knowledge(AppConfig):
    name = "builder.knowledge"

    def ready(self) -> None:
        import_module("builder.knowledge.stores")
