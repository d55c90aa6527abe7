"""The Django app of GPTs."""

from importlib import import_module

from django.apps import AppConfig


class GptsConfig(AppConfig):
    name = "builder.gpts"

    def ready(self) -> None:
        # Connects the module's receiver of `ingest.reading_ended`.
        import_module("builder.gpts.editions")
        # And this one's of `renaming.model_relabelled`.
        import_module("builder.gpts.model_labels")
