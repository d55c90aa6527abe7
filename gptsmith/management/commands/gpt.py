"""`gptsmith gpt`: imports, exports and checks a GPT, and refreshes its sites."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import connection
from django.db.models import Q, QuerySet, Sum
from django.urls import reverse

from builder.accounts import site_url
from builder.accounts.models import User
from builder.gpts import cleanup
from builder.gpts.models import GPT
from builder.gpts.transfer import exporter, importer
from builder.knowledge import ingest, rereading
from builder.knowledge.datatables import readings
from builder.knowledge.embedding import vectors
from builder.knowledge.models import Collection, Content, Document, Index, Member, Site
from builder.knowledge.reranking import rerankers
from builder.knowledge.sites import commands as site_commands
from builder.providers.models import Connection
from gptsmith.backups import create
from gptsmith.management import site_reports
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
        action = actions.add_parser("sync", help="refresh its sites; exit 1 if one cannot be read")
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
            elif action == "sync":
                self._sync(_get_gpt(options["id"]))
            else:
                self._check(_get_gpt(options["id"]))
        except ValidationError as error:
            raise CommandError("\n".join(error.messages)) from None

    def _import(self, path: Path, owner: str, share: bool) -> None:
        gpt, notes = importer.import_gpt(path, User.objects.named(owner))
        # They have all just been made.
        collections = Collection.objects.filter(pk__in=gpt.spec.stores)
        sites = Site.objects.filter(collection__in=collections)
        self._crawl(sites)
        failures = site_reports.without_pages(sites.all())
        if not failures:
            documents = self._index(gpt.spec.knowledge, collections)
            files = documents.filter(pk__in=gpt.spec.knowledge)
            # The interpreter can use a file that has no text.
            failures = _unreadable(files.exclude(pk__in=gpt.spec.interpreter_files))
            notes += _unreadable(documents.filter(collection__in=collections))
        if failures:
            cleanup.delete(gpt)
            for collection in collections.all():
                cleanup.delete_collection(collection)
            raise CommandError("\n".join(failures))
        for site in sites.all():
            notes += [site_reports.summary(site), *site_reports.notes(site)]
            if site.failed:
                notes.append(site_reports.failure(site))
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

    def _sync(self, gpt: GPT) -> None:
        ids = {*gpt.spec.stores, *(gpt.published or gpt).spec.stores}
        collections = Collection.objects.editable_by(gpt.owner_id).filter(pk__in=ids)
        usable = Collection.objects.usable_by(gpt.owner_id).filter(pk__in=ids)
        for site in Site.objects.filter(collection__in=usable).exclude(collection__in=collections):
            self.stderr.write(f"{site.url} is not refreshed: the GPT's owner may not edit it.")
        sites = Site.objects.filter(collection__in=collections)
        if not sites.exists():
            self.stdout.write("It has no sites to refresh.")
            return
        # A crawl that is under way may have passed a page before the page changed.
        begun = [site.pk for site in sites.exclude(due_at=None) if site.survey]
        self._crawl(sites.filter(pk__in=begun))
        earlier = {site.pk: site for site in sites.filter(pk__in=begun)}
        site_commands.refresh(sites)
        self._crawl(sites)
        self._index([], collections)
        for site in sites.all():
            self.stdout.write(site_reports.summary(site, earlier.get(site.pk)))
            for note in site_reports.notes(site):
                self.stderr.write(note, str)
        failures = [site_reports.failure(site) for site in sites.all() if site.failed]
        if failures:
            raise CommandError("\n".join(failures))

    def _crawl(self, sites: QuerySet[Site]) -> None:
        """Waits until these sites' crawls have ended, and does those that no worker has."""
        with self._waiting(partial(site_reports.tally, sites)):
            site_commands.finish(sites)

    def _index(self, ids: list[str], collections: QuerySet[Collection]) -> QuerySet[Document]:
        """Waits until these files and collections are read and embedded. Returns the documents."""
        members = Member.objects.filter(collection__in=collections, cancelled=False)
        documents = Document.objects.filter(Q(pk__in=ids) | Q(pk__in=members.values("document")))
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
    def _waiting(self, work: str | Callable[[], str]) -> Iterator[None]:
        """Says on stderr what is being done, for as long as it is slow."""
        is_done = threading.Event()
        start = time.monotonic()

        def report() -> None:
            pause = QUIET_SECONDS
            while not is_done.wait(pause):
                with closing(connection):
                    line = work() if callable(work) else work
                self.stderr.write(f"{line} ({time.monotonic() - start:.0f} s so far)", str)
                pause = REPORT_SECONDS

        reporter = threading.Thread(target=report, name="waiting")
        reporter.start()
        try:
            yield
        finally:
            is_done.set()
            reporter.join()

    def _check(self, gpt: GPT) -> None:
        collections = Collection.objects.usable_by(gpt.owner_id).filter(pk__in=gpt.spec.stores)
        # A site that has been read before answers while it is refreshed.
        unread = Site.objects.filter(collection__in=collections, crawled_at=None)
        self._crawl(Site.objects.filter(pk__in=list(unread.values_list("pk", flat=True))))
        documents = self._index(gpt.spec.knowledge, collections)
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


def _unreadable(documents: QuerySet[Document]) -> list[str]:
    failed = documents.filter(content__status=Content.Status.FAILED).select_related("content")
    return [f"{file.name}: {file.content.error_message}" for file in failed]


def _get_gpt(pk: str) -> GPT:
    gpt = GPT.objects.filter(pk=pk).first()
    if not gpt:
        raise CommandError(f"There is no GPT {pk}")
    return gpt
