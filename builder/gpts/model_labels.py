"""Keeps GPTs on their model when an admin corrects its name."""

from django.dispatch import receiver

from builder.gpts.models import GPT, Version
from builder.providers.renaming import model_relabelled


@receiver(model_relabelled)
def _follow_model(old: str, new: str, **kwargs: object) -> None:
    """Puts the new label in drafts and versions. It is the same model, so nothing is published."""
    for gpt in GPT.objects.filter(draft__model__iexact=old):
        with gpt.editing() as spec:
            if spec.model == old:
                spec.model = new
    for version in Version.objects.filter(frozen__model__iexact=old):
        if version.frozen["model"] == old:
            version.frozen["model"] = new
            version.save(update_fields=["frozen"])
