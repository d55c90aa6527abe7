"""Points a run at its spec, which is stored once: as a version, or as a snapshot of a draft."""

import json
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from builder.accounts.models import digest
from builder.gpts import spec_changes
from builder.gpts.models import GPT, Link, Version
from builder.gpts.spec import FORMAT, Spec
from builder.gpts.spec_changes import SpecValues
from builder.providers.models import Model
from builder.providers.renaming import model_relabelled
from runs.engine.models import Conversation, Run, Snapshot

# Checks are no part of an answer.
UNUSED_FIELDS = {"checks"}


def version_that_answers(gpt: GPT, link: Link | None, kind: str) -> Version | None:
    """The version that answers in a conversation of this kind. None stands for the draft."""
    if kind in Conversation.WITH_DRAFT:
        return None
    if link and link.version:
        return link.version
    return gpt.published


def model_label(spec: Spec) -> str:
    """The label of the model that would answer now: the spec's own, or else the default one."""
    if spec.model:
        return spec.model
    default = Model.objects.default()
    return default.label if default else ""


def run_fields(gpt: GPT, version: Version | None, spec: Spec, **overrides: Any) -> dict[str, Any]:
    """The fields of a `Run` that answers by this spec, with some of its values overridden."""
    if not version:
        published = _values(gpt.published.spec) if gpt.published else {}
        changes = spec_changes.between(published, _values(spec) | overrides)
        return {"snapshot": _snapshot(gpt, gpt.published, changes)}
    if spec is version.spec:
        # Only the overrides can differ, so the spec need not be dumped and compared.
        changes = spec_changes.between(version.frozen, overrides)
    else:
        changes = spec_changes.between(_values(version.spec), _values(spec) | overrides)
    return {"version": version, "changes": changes}


def detach(runs: QuerySet[Run]) -> None:
    """Gives these runs a copy of their version, which is about to be deleted."""
    for version in Version.objects.filter(pk__in=runs.values("version")).iterator(10):
        whole_spec = spec_changes.between({}, _values(version.spec))
        runs.filter(version=version).update(snapshot=_snapshot(None, None, whole_spec))


@receiver(model_relabelled)
def _follow_model(old: str, new: str, **kwargs: object) -> None:
    """Lets the runs that have not ended go on with a model whose name was corrected."""
    for run in Run.objects.filter(status__in=Run.OPEN):
        if run.spec.model == old:
            changes = run.changes | {"set": run.changes.get("set", {}) | {"model": new}}
            Run.objects.filter(pk=run.pk).update(changes=changes)


def forget_unused() -> None:
    """Deletes the snapshots that no run points at."""
    Snapshot.objects.exclude(pk__in=Run.objects.exclude(snapshot=None).values("snapshot")).delete()


def _values(spec: Spec) -> SpecValues:
    values = spec.model_dump(exclude=UNUSED_FIELDS)
    if spec.requested_stores:
        values["requested_stores"] = spec.requested_stores
    return values


def _snapshot(gpt: GPT | None, base: Version | None, changes: SpecValues) -> Snapshot:
    """The snapshot with these fields, which is stored if it is new."""
    snapshot = Snapshot(gpt=gpt, base=base, changes=changes)
    fields = [snapshot.gpt_id, snapshot.base_id, FORMAT, changes]
    snapshot.pk = digest(json.dumps(fields, sort_keys=True))
    if not Snapshot.objects.filter(pk=snapshot.pk).exists():
        Snapshot.objects.bulk_create([snapshot], ignore_conflicts=True)
    return snapshot
