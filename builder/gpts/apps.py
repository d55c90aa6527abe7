from importlib import import_module

from django.apps import AppConfig


class GptsConfig(AppConfig):
    name = "builder.gpts"

    def ready(self) -> None:
        import_module("builder.gpts.editions")
