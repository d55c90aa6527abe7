"""Runs the trials of a comparison, a few at a time, so that chats keep the model."""

import logging
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress

from django.db import connection, transaction
from django.db.models import F
from django.utils import translation

from builder.accounts.models import Asker, User
from builder.flows.graph import FlowGraph
from builder.gpts import searchable
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.lib import database
from builder.lib.jobs import JobLost
from builder.providers.models import Model
from runs.checks import grading
from runs.checks.models import Comparison, Trial
from runs.engine import commands, specs
from runs.engine.executor import execute
from runs.engine.models import Conversation, Run

logger = logging.getLogger(__name__)

TRIALS_AT_ONCE = 3
MAX_TRIALS = 5000
COMPARISONS_KEPT = 20
# The `problem` of a comparison that a person stopped.
CANCELLED = "cancelled"

# Across all the comparisons in this process.
_slots = threading.Semaphore(TRIALS_AT_ONCE)


def model_calls(gpt: GPT, variants: list[Spec], repeats: int) -> tuple[int, int]:
    """The fewest and the most model calls of a comparison, apart from retries and called GPTs."""
    checks = gpt.spec.checks
    judged_count = sum(1 for check in checks if check.is_judged)
    fewest = 0
    most = 0
    for spec in variants:
        fewest_per_run, most_per_run = _model_calls_of_one_run(spec)
        fewest += fewest_per_run * len(checks)
        most += most_per_run * len(checks) + judged_count
    return fewest * repeats, most * repeats


def as_variant(spec: Spec) -> Spec:
    """A spec as a comparison keeps it: with its model named, and without its checks."""
    return spec.model_copy(update={"model": specs.model_label(spec), "checks": []})


@transaction.atomic
def begin(
    gpt: GPT, variants: list[Spec], repeats: int, is_gate: bool = False, by: User | None = None
) -> Comparison:
    """Stores a comparison of the draft's checks with its trials, and deletes the oldest ones."""
    ended = gpt.comparisons.filter(due_at=None).order_by("-created_at")
    for old in ended[COMPARISONS_KEPT - 1 :]:
        Conversation.objects.filter(runs__in=old.trials.values("run")).delete()
        old.delete()
    comparison = gpt.comparisons.create(
        user=by or gpt.owner,
        is_gate=is_gate,
        frozen_checks=[check.model_dump() for check in gpt.spec.checks],
        frozen_variants=[as_variant(spec).model_dump() for spec in variants],
        judge=gpt.spec.model,
        repeats=repeats,
        language=translation.get_language() or "",
    )
    Trial.objects.bulk_create(
        Trial(comparison=comparison, variant=variant, number=number)
        for variant in range(len(variants))
        for number in range(len(comparison.checks))
        for _repeat in range(repeats)
    )
    return comparison


def work(comparison: Comparison) -> None:
    """Claims a comparison, and runs the trials that are not yet graded."""
    if not comparison.claim():
        return
    # The built-in model answers one at a time, so more would only wait, in front of people.
    labels = [spec.model for spec in comparison.variants]
    is_built_in = Model.objects.exclude(file="").filter(label__in=labels).exists()
    pool = ThreadPoolExecutor(1 if is_built_in else TRIALS_AT_ONCE, "checks")
    # Loading the search model must not count towards the first variant's time.
    warm_up = pool.submit(_warm_up, comparison)
    trials = [
        pool.submit(_run_trial, comparison, trial, is_built_in, warm_up)
        for trial in comparison.trials.filter(failures__isnull=True)
    ]
    database.release_connection()
    try:
        with suppress(JobLost):
            _see_through(comparison, trials)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@transaction.atomic
def cancel(comparison: Comparison) -> None:
    unended = Comparison.objects.filter(pk=comparison.pk).exclude(due_at=None)
    was_unended = unended.update(
        epoch=F("epoch") + 1, status=Comparison.Status.FAILED, problem=CANCELLED, due_at=None
    )
    if was_unended:
        commands.stop_all(Run.objects.filter(pk__in=comparison.trials.values("run")))


def _model_calls_of_one_run(spec: Spec) -> tuple[int, int]:
    nodes = spec.flow()
    if not nodes:
        return 1, spec.architecture.max_steps + 1
    return FlowGraph(nodes).count({node.name for node in nodes if node.asks_model})


def _see_through(comparison: Comparison, trials: list[Future[None]]) -> None:
    """Keeps the comparison's lease until its trials have ended, and records how it went."""
    while unfinished := wait(trials, timeout=0.5).not_done:
        comparison.keep_alive(100 - 100 * len(unfinished) // len(trials))
        database.release_connection()
    errors = [trial.exception() for trial in trials if trial.exception()]
    if not errors:
        comparison.succeed()
    # After an outage the lease lapses, and the trials that are left are then run again.
    elif not isinstance(errors[0], database.OUTAGE_ERRORS):
        logger.error("A trial of %s failed", comparison.pk, exc_info=errors[0])
        comparison.fail("crashed")


def _warm_up(comparison: Comparison) -> None:
    spec = comparison.variants[0]
    with closing(connection):
        if spec.knowledge or spec.stores:
            searchable.hits(spec, comparison.gpt.owner_id, Asker(comparison.user_id), spec.name)


def _run_trial(
    comparison: Comparison, trial: Trial, waits_for_chats: bool, warm_up: Future[None]
) -> None:
    wait([warm_up])
    check = comparison.checks[trial.number]
    spec = comparison.variants[trial.variant]
    still_ours = Comparison.objects.filter(pk=comparison.pk, epoch=comparison.epoch)
    working = Run.objects.filter(status__in=Run.WORKING)
    chats = working.exclude(conversation__kind=Conversation.Kind.CHECK)
    with closing(connection), translation.override(comparison.language):
        while waits_for_chats and chats.exists() and still_ours.exists():
            database.release_connection()
            time.sleep(0.5)
        database.release_connection()
        with _slots:
            with transaction.atomic():
                if not still_ours.select_for_update().exists():
                    return
                trial.run = trial.run or commands.start_check_run(
                    comparison.gpt, spec, check, comparison.user_id
                )
                trial.save()
            run = _execute_to_end(trial.run.pk)
            if not still_ours.exists():
                return
            try:
                trial.failures = grading.failures(check, run, comparison.judge)
            except grading.NoVerdict as why:
                trial.failures = [str(why)]
                trial.is_inconclusive = True
        trial.tokens = sum(step.prompt_tokens + step.completion_tokens for step in run.step_list)
        trial.seconds = ((run.ended_at or run.created_at) - run.created_at).total_seconds()
        trial.save()


def _execute_to_end(run_id: str) -> Run:
    """Executes a run, or waits for it where another worker has had it since a crash."""
    while True:
        execute(run_id)
        run = Run.objects.get(pk=run_id)
        if run.status not in Run.OPEN:
            return run
        database.release_connection()
        time.sleep(0.2)
