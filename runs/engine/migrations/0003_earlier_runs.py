"""Points each run at a spec that is stored once, and says who asked and whose attachments are."""

import hashlib
import json
from typing import Any

from django.db import migrations
from django.db.models import F


def point_at_specs(apps: Any, editor: Any) -> None:
    runs, versions, snapshots = (
        apps.get_model(name).objects.using(editor.connection.alias)
        for name in ("engine.Run", "gpts.Version", "engine.Snapshot")
    )
    last, base = None, {}
    for pk in list(runs.order_by("version").values_list("pk", flat=True)):
        run = runs.filter(pk=pk)
        [(frozen, version, gpt)] = run.values_list("frozen", "version", "conversation__gpt")
        frozen.pop("checks", None)
        if not version:
            name = hashlib.sha256(json.dumps([gpt, frozen], sort_keys=True).encode()).hexdigest()
            if not snapshots.filter(pk=name).exists():
                snapshots.create(pk=name, gpt_id=gpt, changes={"set": frozen}, format=1)
            run.update(snapshot=name)
            continue
        if version != last:
            last, base = version, versions.get(pk=version).frozen
        if differing := {name: value for name, value in frozen.items() if base.get(name) != value}:
            run.update(changes={"set": differing})


def mark_keys(apps: Any, editor: Any) -> None:
    runs = apps.get_model("engine.Run").objects.using(editor.connection.alias)
    runs.filter(key__gpt__gt="").update(key_asks=True)


def give_attachments_back(apps: Any, editor: Any) -> None:
    """What a signed-in person attached was stored as a file of the GPT's owner."""
    attachments, documents, contents, sources = (
        apps.get_model(name).objects.using(editor.connection.alias)
        for name in (
            "engine.Attachment",
            "knowledge.Document",
            "knowledge.Content",
            "engine.Source",
        )
    )
    theirs = attachments.filter(document__isnull=False, conversation__user__isnull=False).exclude(
        document__content__owner=F("conversation__user")
    )
    moving = dict(theirs.values_list("document", "conversation__user"))
    for pk, user in moving.items():
        content = contents.get(document=pk)
        if content.owner_id == user:
            continue
        own = contents.filter(owner=user, sha256=content.sha256, suffix=content.suffix).first()
        if own:
            documents.filter(pk=pk).update(content=own)
            sources.filter(document=pk).update(passage=None)
            contents.filter(pk=content.pk, document=None).delete()
        # Where the GPT's owner has the same bytes in a file of their own, nothing is given away.
        elif set(documents.filter(content=content).values_list("pk", flat=True)) <= set(moving):
            contents.filter(pk=content.pk).update(owner=user)


class Migration(migrations.Migration):
    dependencies = [("engine", "0002_snapshot_and_asker"), ("knowledge", "0002_index")]

    operations = [
        migrations.RunPython(point_at_specs),
        migrations.RunPython(mark_keys),
        migrations.RunPython(give_attachments_back),
    ]
