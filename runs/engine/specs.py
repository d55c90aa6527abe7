"""Points a run at its spec, which is stored once: as a version, or as a snapshot of a draft."""

import json
from typing import Any

from django.db.models import QuerySet

from builder.accounts.models import digest
from builder.gpts import spec_changes
from builder.gpts.models import GPT, Version
from builder.gpts.spec import FORMAT, Spec
from runs.engine.models import Run, Snapshot

# Checks are no part of an answer.
UNUSED = {"checks"}


def pointer(gpt: GPT, version: Version | None, spec: Spec, **settled: Any) -> dict[str, Any]:
    """The fields of a run that answers by this spec, with some of its values `settled`."""
    if version:
        own = {} if spec is version.spec else _values(spec)
        base = _values(version.spec) if own else version.frozen
        return {"version": version, "changes": spec_changes.between(base, own | settled)}
    base = _values(gpt.published.spec) if gpt.published else {}
    written = spec_changes.between(base, _values(spec) | settled)
    return {"snapshot": _snapshot(gpt, gpt.published, written)}


def detach(runs: QuerySet[Run]) -> None:
    """Gives these runs a copy of their version, which is about to be deleted."""
    for version in Version.objects.filter(pk__in=runs.values("version")).iterator(10):
        copy = _snapshot(None, None, spec_changes.between({}, _values(version.spec)))
        runs.filter(version=version).update(snapshot=copy)


def forget_unused() -> None:
    Snapshot.objects.exclude(pk__in=Run.objects.exclude(snapshot=None).values("snapshot")).delete()


def _values(spec: Spec) -> spec_changes.SpecValues:
    return spec.model_dump(exclude=UNUSED)


def _snapshot(gpt: GPT | None, base: Version | None, written: spec_changes.SpecValues) -> Snapshot:
    pk = digest(json.dumps([gpt and gpt.pk, base and base.pk, FORMAT, written], sort_keys=True))
    snapshot = Snapshot(pk, gpt=gpt, base=base, changes=written)
    if not Snapshot.objects.filter(pk=pk).exists():
        Snapshot.objects.bulk_create([snapshot], ignore_conflicts=True)
    return snapshot
