"""Corrects the name of a model, and tells whatever refers to it by its label."""

from django.db import transaction
from django.dispatch import Signal

from builder.lib import database
from builder.providers.models import Model, unused_label

# Sent inside the transaction, with the labels `old` and `new`.
model_relabelled = Signal()


@transaction.atomic
def rename(model: Model, name: str) -> bool:
    """Gives a model another name. Returns False if its connection has a model of that name."""
    database.lock_for_transaction("models")
    model.refresh_from_db()
    if model.name == name:
        return True
    if model.connection.models.filter(name=name).exists():
        return False
    old_label = model.label
    model.name = name
    model.label = unused_label(name)
    # What was learnt under the old name may have been of another model.
    model.thinks_first = None
    model.save(update_fields=["name", "label", "thinks_first"])
    model_relabelled.send(Model, old=old_label, new=model.label)
    return True
