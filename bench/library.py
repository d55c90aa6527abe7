"""Adds the samples to the product as knowledge files."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from django.core.files.base import ContentFile

from bench import product  # noqa: F401
from builder.accounts.models import User
from builder.knowledge import ingest, rereading
from builder.knowledge.embedding import vectors
from builder.knowledge.models import Document, Index, Rereading
from builder.knowledge.reranking import rerankers
from builder.lib.ids import new_id


def rows_of(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def lines(data: Path, name: str, what: str) -> list[dict[str, Any]]:
    return rows_of(data / "retrieval" / name / f"{what}.jsonl")


def add(
    files: Iterable[tuple[str, bytes]], with_vectors: bool = True, with_pictures: bool = False
) -> list[str]:
    owner = User.objects.create(username=new_id(""))
    ids = [Document.objects.add(owner, name, ContentFile(data)).pk for name, data in files]
    ingest.finish(Document.objects.filter(pk__in=ids))
    if with_pictures:
        for job in Rereading.objects.filter(content__owner=owner):
            rereading.work(job)
    if with_vectors and (why := vectors.finish(Document.objects.filter(pk__in=ids))):
        sys.exit(why)
    return ids


def use_reranker(is_on: bool) -> None:
    """Chooses the built-in reranker, and waits until it is loaded, or chooses none."""
    Index.get()
    Index.objects.update(reranker=Index.Reranker.BUILT_IN if is_on else Index.Reranker.NONE)
    if why := rerankers.wait_until_ready():
        sys.exit(why)
