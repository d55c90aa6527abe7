"""A step that calls the model: it reserves tokens, streams the reply, and records it."""

from builder.lib import event_loop
from builder.providers import repetition
from builder.providers.accumulator import StreamAccumulator
from builder.providers.deltas import DeltaListener, Reset, ignore_delta
from builder.providers.errors import ModelError
from builder.providers.models import Model
from builder.providers.types import CUT_OFF, ModelResponse, Prompt, estimate_tokens
from runs.engine import live, visibility
from runs.engine.errors import LeaseLost, LimitExceeded, RunStopped
from runs.engine.journal import Journal
from runs.engine.live.events import AnswerStarted, PhaseBegan
from runs.engine.metering import Meter
from runs.engine.models import Step
from runs.engine.prompt import log


def call_model(
    journal: Journal,
    step: Step,
    model: Model,
    prompt: Prompt,
    pictures_left_out: bool = False,
    is_fallback: bool = False,
) -> ModelResponse:
    """Takes one model step. Whatever the model wrote is recorded, even if the call is cut short."""
    run = journal.lease.run
    # After a crash, another model may take up the step.
    step.name = model.label
    endpoint = model.endpoint()
    prompt_tokens = estimate_tokens(prompt.messages, prompt.tools)
    meter = _start(journal, step, model, prompt, prompt_tokens)
    accumulator = _accumulator_for(step, model, prompt_tokens)
    accumulator.pictures_left_out = pictures_left_out

    def record(status: Step.Status) -> ModelResponse:
        response = accumulator.response()
        response.model = model.label
        response.by_fallback = is_fallback
        # The arguments of a call that was cut short can still parse, with a part missing.
        if not prompt.tools or response.finish in CUT_OFF:
            response.calls = []
        step.prompt_tokens = response.usage.prompt
        step.completion_tokens = response.usage.completion
        with journal.recording(step, status, response):
            meter.settle(response.usage)
            # A reply that is held to a schema has no room for thinking.
            if not (prompt.schema or "response_format" in prompt.settings):
                model.learn_from(accumulator)
        return response

    try:
        call = event_loop.submit(meter.complete(endpoint, model.name, prompt, accumulator))
        try:
            for ended in journal.lease.watch([call]):
                ended.result()
        except (RunStopped, LimitExceeded):
            record(Step.Status.CANCELLED)
            raise
        except ModelError:
            record(Step.Status.FAILED)
            raise
        response = record(Step.Status.DONE)
    except LeaseLost:
        # The run was deleted or taken over, and the model has been used all the same.
        meter.settle(accumulator.usage())
        raise
    if response.calls:
        # What it wrote on the way to a call now belongs to the step, not to the answer.
        live.publish(run.pk, Reset())
    return response


def _start(journal: Journal, step: Step, model: Model, prompt: Prompt, prompt_tokens: int) -> Meter:
    """Saves the step as started, with a hold on its tokens and with the log of its prompt."""
    run = journal.lease.run
    reply_tokens = prompt.settings.get("max_tokens") or max(model.context_size - prompt_tokens, 1)
    # Only the builder gets to see a prompt. Anyone else's holds their memories.
    is_logged = run.conversation.gpt_id and visibility.can_see_trace(run, step)

    def reserve() -> Meter:
        meter = Meter(run, model.label, prompt_tokens, reply_tokens)
        if is_logged:
            log.record(step, prompt)
        return meter

    return journal.start_within_budget([step], reserve)


def _accumulator_for(step: Step, model: Model, prompt_tokens: int) -> StreamAccumulator:
    """An accumulator that publishes its phases, and its deltas too if they are the answer."""
    listener: DeltaListener = ignore_delta
    if step.speaks:
        live.publish(step.run_id, AnswerStarted(step.pk))
        listener = live.delta_publisher(step.run_id, step.run.epoch)
    tolerance = repetition.STRICT if model.is_small else repetition.LENIENT
    accumulator = StreamAccumulator(prompt_tokens, listener, model.starts_thinking, tolerance)
    accumulator.on_phase = lambda phase: live.publish(step.run_id, PhaseBegan(step.pk, phase))
    return accumulator
