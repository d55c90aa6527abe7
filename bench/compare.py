"""Compare, on the lamp shop example, with the built-in SmolLM2. The first run downloads 3.4 GB."""

import time

from bench import product  # noqa: F401
from builder.accounts.models import User
from builder.flows.nodes import ArchitectureKind
from builder.gpts.transfer import importer
from builder.knowledge import ingest
from builder.knowledge.embedding import vectors
from builder.knowledge.models import Document
from builder.providers.builtin import catalog
from builder.providers.models import Download
from builder.providers.tasks import fetch_model
from runs.checks import results, runner
from tests.support.processes import ROOT

KINDS: tuple[ArchitectureKind, ...] = ("single", "router", "agent")
REPEATS = 2

name = next(iter(catalog.MODELS))
fetch_model(Download.objects.create(name=name).name)
gpt = importer.import_gpt(ROOT / "examples/lamp-shop", User.objects.named("bench"))[0]
ingest.finish(Document.objects.all())
assert not vectors.finish(Document.objects.all())

spec = gpt.spec
started = time.monotonic()
variants = [
    spec.model_copy(update={"architecture": spec.architecture.switched_to(kind)}) for kind in KINDS
]
comparison = runner.begin(gpt, variants, REPEATS)
print(f"{name}: {comparison.trials.count()} runs", flush=True)
runner.work(comparison)

for trial in comparison.trials.all():
    assert trial.run
    answer = " ".join(trial.run.answer.text.split())[:200]
    print(KINDS[trial.variant], spec.checks[trial.number].ask, trial.failures, answer, sep=" | ")
scores = results.scores(comparison)
print("\n| Architecture | Runs passed | Passed every time | Tokens a run | Seconds a run |")
print("|---|---|---|---|---|")
for score in scores:
    figures = (
        f"{score.passed:.0f}% | {score.always:.0f}% | {score.tokens:.0f} | {score.seconds:.1f}"
    )
    print(f"| {score.architecture_name} | {figures} |")
advice = results.advise(scores)
if advice:
    close = [score.architecture_name for score in advice.close]
    print(f"\nAdvice: {advice.best.architecture_name}; within chance: {close}")
print(f"{(time.monotonic() - started) / 60:.0f} minutes")
