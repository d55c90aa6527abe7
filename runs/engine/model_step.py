"""A step that asks the model."""

from builder.lib import event_loop
from builder.providers.accumulator import StreamAccumulator
from builder.providers.errors import ModelError
from builder.providers.models import Model
from builder.providers.types import ModelResponse, Prompt, estimate_tokens
from runs.engine import live, prompt_log, visibility
from runs.engine.budget import LimitExceeded
from runs.engine.journal import Journal
from runs.engine.lease import LeaseLost, RunStopped
from runs.engine.metering import Meter
from runs.engine.models import Step


def ask(
    journal: Journal,
    step: Step,
    model: Model,
    prompt: Prompt,
    blind: bool = False,
) -> ModelResponse:
    run, endpoint = journal.lease.run, model.endpoint()
    prompt_tokens = estimate_tokens(prompt.messages, prompt.tool_definitions)
    reply_tokens = prompt.tuning.get("max_tokens") or max(model.context_size - prompt_tokens, 1)
    # Only the builder gets to see a prompt. Anyone else's holds their memories.
    is_recorded = run.conversation.gpt_id and visibility.can_see_trace(run, step)

    def reserve() -> Meter:
        reserved = Meter(run, model.label, prompt_tokens, reply_tokens)
        if is_recorded:
            prompt_log.record(step, prompt)
        return reserved

    meter = journal.start_within_budget([step], reserve)
    if step.speaks:
        live.publish(run.pk, f"speaking {step.pk}")
        accumulator = StreamAccumulator(
            prompt_tokens, live.listener(run.pk, run.epoch), model.starts_thinking
        )
    else:
        accumulator = StreamAccumulator(prompt_tokens, starts_thinking=model.starts_thinking)
    accumulator.blind = blind

    def record(status: Step.Status) -> ModelResponse:
        turn = accumulator.turn()
        if not prompt.tool_definitions:
            turn.calls = []
        step.prompt_tokens, step.completion_tokens = turn.usage.prompt, turn.usage.completion
        with journal.marking(step, status, turn):
            meter.settle(turn.usage)
            # A reply that is held to a schema has no room for thinking.
            if not (prompt.schema or "response_format" in prompt.tuning):
                model.learn_from(accumulator)
        return turn

    def outcome() -> ModelResponse:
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
        return record(Step.Status.DONE)

    try:
        turn = outcome()
    except LeaseLost:
        # The run was deleted or taken over, and the model has been used all the same.
        meter.settle(accumulator.usage())
        raise
    if turn.calls:
        # What it wrote on the way to a call now belongs to the step, not to the answer.
        live.publish(run.pk, "reset")
    return turn
