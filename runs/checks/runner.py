"""Runs the trials of a comparison, a few at a time, so that chats keep the model."""

import logging
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress

from django.db import connection, transaction
from django.db.models import F
from django.utils import translation

from builder.accounts.models import User
from builder.flows.graph import FlowGraph
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.knowledge.search import search
from builder.lib import database
from builder.lib.jobs import JobLost
from builder.providers.models import Model
from runs.checks import grading
from runs.checks.models import Comparison, Trial
from runs.engine import commands
from runs.engine.executor import execute
from runs.engine.models import Conversation, Run

logger = logging.getLogger(__name__)

AT_ONCE = 3
MAX_TRIALS = 5000
KEPT = 20

# Across all the comparisons in this process.
_slots = threading.Semaphore(AT_ONCE)


def model_calls(gpt: GPT, variants: list[Spec], repeats: int) -> tuple[int, int]:
    """The fewest and the most, apart from retries and from other GPTs that it calls."""
    low = high = 0
    for spec in variants:
        least, most = 1, spec.architecture.max_steps + 1
        if steps := spec.flow():
            least, most = FlowGraph(steps).count({step.name for step in steps if step.asks_model})
        low += least * len(gpt.spec.checks)
        high += sum(most + bool(check.judge) for check in gpt.spec.checks)
    return low * repeats, high * repeats


@transaction.atomic
def begin(
    gpt: GPT, variants: list[Spec], repeats: int, is_gate: bool = False, by: User | None = None
) -> Comparison:
    for old in gpt.comparisons.filter(due_at=None).order_by("-created_at")[KEPT - 1 :]:
        Conversation.objects.filter(runs__in=old.trials.values("run")).delete()
        old.delete()
    default = Model.objects.default()
    settled = [
        {"model": spec.model or (default.label if default else ""), "checks": []}
        for spec in variants
    ]
    comparison = gpt.comparisons.create(
        user=by or gpt.owner,
        is_gate=is_gate,
        frozen_checks=[check.model_dump() for check in gpt.spec.checks],
        frozen_variants=[
            spec.model_dump() | more for spec, more in zip(variants, settled, strict=True)
        ],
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
    if not comparison.claim():
        return
    # The built-in model answers one at a time, so more would only wait, in front of people.
    is_local = (
        Model.objects.exclude(file="")
        .filter(label__in=[v.model for v in comparison.variants])
        .exists()
    )
    pool = ThreadPoolExecutor(1 if is_local else AT_ONCE, "checks")
    # Loading the search model must not count towards the first variant's time.
    warm = pool.submit(_warm_up, comparison.variants[0])
    trials = [
        pool.submit(_try, comparison, t, is_local, warm)
        for t in comparison.trials.filter(failures__isnull=True)
    ]
    database.release()
    try:
        with suppress(JobLost):
            while waiting := wait(trials, timeout=0.5).not_done:
                comparison.keep_alive(100 - 100 * len(waiting) // len(trials))
                database.release()
            if errors := list(filter(None, (trial.exception() for trial in trials))):
                # Its lease ends, and the trials that are left are then run again.
                if isinstance(errors[0], database.OUTAGES):
                    return None
                logger.error("A trial of %s failed", comparison.pk, exc_info=errors[0])
                return comparison.fail("crashed")
            comparison.succeed()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@transaction.atomic
def cancel(comparison: Comparison) -> None:
    stopped = {"status": Comparison.Status.FAILED, "problem": "cancelled", "due_at": None}
    if (
        Comparison.objects.filter(pk=comparison.pk)
        .exclude(due_at=None)
        .update(epoch=F("epoch") + 1, **stopped)
    ):
        for run in Run.objects.filter(pk__in=comparison.trials.values("run"), status__in=Run.OPEN):
            commands.stop(run)


def _warm_up(spec: Spec) -> None:
    with closing(connection):
        if spec.knowledge:
            search(spec.knowledge, spec.name)


def _try(comparison: Comparison, trial: Trial, gives_way: bool, warm: Future[None]) -> None:
    wait([warm])
    check, spec = comparison.checks[trial.number], comparison.variants[trial.variant]
    ours = Comparison.objects.filter(pk=comparison.pk, epoch=comparison.epoch)
    chats = Run.objects.filter(status__in=Run.WORKING).exclude(
        conversation__kind=Conversation.Kind.CHECK
    )
    with closing(connection), translation.override(comparison.language):
        while gives_way and chats.exists() and ours.exists():
            database.release()
            time.sleep(0.5)
        database.release()
        with _slots:
            with transaction.atomic():
                if not ours.select_for_update().exists():
                    return
                trial.run = trial.run or commands.start_check_run(
                    comparison.gpt, spec, check, comparison.user_id
                )
                trial.save()
            run = _finished(trial.run)
            if not ours.exists():
                return
            trial.failures = grading.failures(check, run, comparison.judge)
        steps = list(run.steps.all())
        trial.tokens = sum(step.prompt_tokens + step.completion_tokens for step in steps)
        trial.seconds = ((run.ended_at or run.created_at) - run.created_at).total_seconds()
        trial.save()


def _finished(run: Run) -> Run:
    """After a crash, another worker may have it."""
    while True:
        execute(run.pk)
        if (run := Run.objects.get(pk=run.pk)).status not in Run.OPEN:
            return run
        database.release()
        time.sleep(0.2)
