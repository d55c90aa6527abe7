"""`gptsmith gpt`: imports, exports and checks a GPT."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db.models import QuerySet, Sum
from django.urls import reverse

from builder.accounts import site_url
from builder.accounts.models import User
from builder.gpts import cleanup
from builder.gpts.models import GPT
from builder.gpts.transfer import exporter, importer
from builder.knowledge import ingest, rereading
from builder.knowledge.datatables import readings
from builder.knowledge.embedding import vectors
from builder.knowledge.models import Content, Document, Index
from builder.knowledge.reranking import rerankers
from builder.providers.models import Connection
from gptsmith.backups import create
from runs.checks import runner
from runs.checks.models import Comparison

# When a long wait is first reported, and how often after that.
QUIET_SECONDS = 3
REPORT_SECONDS = 30


class Command(BaseCommand):
    help = "Works with GPTs from a terminal."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        action = actions.add_parser("import", help="import a folder or .gpt file, and publish it")
        action.add_argument("path", type=Path)
        action.add_argument("--owner", required=True, help="a user, who is created if needed")
        action.add_argument("--share", action="store_true", help="also make a link")
        action = actions.add_parser("export", help="write the published version, else the draft")
        action.add_argument("id")
        action.add_argument("file", type=Path)
        action = actions.add_parser("check", help="run the draft's checks; exit 1 if one fails")
        action.add_argument("id")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        # With no model named here, the server's own environment may still name one.
        if settings.ENVIRONMENT_MODEL:
            Connection.objects.follow_environment()
        try:
            if action == "import":
                self._import(options["path"], options["owner"], options["share"])
            elif action == "export":
                self._export(_get_gpt(options["id"]), options["file"])
            else:
                self._check(_get_gpt(options["id"]))
        except ValidationError as error:
            raise CommandError("\n".join(error.messages)) from None

    def _import(self, path: Path, owner: str, share: bool) -> None:
        gpt, notes = importer.import_gpt(path, User.objects.named(owner))
        documents = self._index_knowledge(gpt)
        # The interpreter can use a file that has no text.
        needed = documents.exclude(pk__in=gpt.spec.interpreter_files).select_related("content")
        failures = [
            f"{file.name}: {file.content.error_message}" for file in needed if file.content.failed
        ]
        if failures:
            cleanup.delete(gpt)
            raise CommandError("\n".join(failures))
        for note in notes:
            self.stdout.write(note)
        gpt.publish()
        page = reverse("chat", args=[gpt.pk])
        if share:
            page = gpt.links.create().path
        self.stdout.write(json.dumps({"id": gpt.pk, "url": site_url.absolute(page)}))

    def _export(self, gpt: GPT, path: Path) -> None:
        with create.writing(path) as file:
            exporter.export((gpt.published or gpt).spec, gpt.owner_id, file)
        self.stdout.write(f"Wrote {path}")

    def _index_knowledge(self, gpt: GPT) -> QuerySet[Document]:
        """Waits until the GPT's knowledge files are read and embedded, and returns them."""
        documents = Document.objects.filter(pk__in=gpt.spec.knowledge)
        with self._waiting("Reading the knowledge files"):
            ingest.finish(documents)
        readings.queue(Content.objects.filter(pk__in=documents.values("content")))
        with self._waiting("Reading the pictures in the files"):
            unfinished_count = rereading.finish(documents)
        if unfinished_count:
            self.stderr.write(
                f"The server will read the pictures of {unfinished_count} of the files later."
            )
        count = documents.aggregate(count=Sum("content__passage_count"))["count"] or 0
        with self._waiting(f"Indexing passages for search by meaning, {count:,} in all"):
            problem = vectors.finish(documents)
        if problem:
            self.stderr.write(f"For now, search is by keyword only. {problem}")
        return documents

    @contextmanager
    def _waiting(self, work: str) -> Iterator[None]:
        """Says on stderr what is being done, for as long as it is slow."""
        is_done = threading.Event()
        start = time.monotonic()

        def report() -> None:
            pause = QUIET_SECONDS
            while not is_done.wait(pause):
                self.stderr.write(f"{work} ({time.monotonic() - start:.0f} s so far)", str)
                pause = REPORT_SECONDS

        reporter = threading.Thread(target=report, name="waiting")
        reporter.start()
        try:
            yield
        finally:
            is_done.set()
            reporter.join()

    def _check(self, gpt: GPT) -> None:
        documents = self._index_knowledge(gpt)
        # If the search model could not be had, that has been said, and nor could this one.
        if documents.exists() and not Index.get().failed:
            with self._waiting("Fetching the reranking model"):
                problem = rerankers.wait_until_ready()
            if problem:
                self.stderr.write(f"For now, searches are not reranked. {problem}")
        comparison = runner.begin(gpt, [gpt.spec], 1, is_gate=True)
        unfinished = Comparison.objects.filter(pk=comparison.pk).exclude(due_at=None)
        while waiting := unfinished.first():
            runner.work(waiting)
            time.sleep(0.05)
        trials = list(comparison.trials.all())
        for trial in trials:
            self._print_verdict(comparison.checks[trial.number].ask, trial.failures)
        passed = sum(trial.failures == [] for trial in trials)
        self.stdout.write(f"{passed} of {len(trials)} checks passed")
        if passed < len(trials):
            raise SystemExit(1)

    def _print_verdict(self, question: str, failures: list[str] | None) -> None:
        if failures is None:
            failures = ["It was not run."]
        verdict = "FAIL" if failures else "pass"
        heading = f"{verdict}  {' '.join(question.split())}"
        self.stdout.write("\n      ".join([heading, *failures]))


def _get_gpt(pk: str) -> GPT:
    gpt = GPT.objects.filter(pk=pk).first()
    if not gpt:
        raise CommandError(f"There is no GPT {pk}")
    return gpt
