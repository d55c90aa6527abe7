"""The knowledge app."""

from importlib import import_module

from django.apps import AppConfig


class KnowledgeConfig(AppConfig):
    name = "builder.knowledge"

    def ready(self) -> None:
        # It receives a signal, in whichever process reads a file.
        import_module("builder.knowledge.members")
