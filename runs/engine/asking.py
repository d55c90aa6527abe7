"""A step that asks the model."""

from builder import loop
from builder.providers import client
from builder.providers.assembly import Assembly
from builder.providers.errors import ModelError
from builder.providers.models import Model
from builder.providers.turns import Prompt, Turn, Usage, size
from runs.engine import budget, live, sent, sight
from runs.engine.journal import Journal
from runs.engine.lease import Stopped
from runs.engine.models import Step


def ask(
    journal: Journal,
    step: Step,
    model: Model,
    prompt: Prompt,
    blind: bool = False,
) -> Turn:
    run, endpoint = journal.lease.run, model.endpoint()
    prompt_tokens = size(prompt.messages, prompt.offers)
    reserved = prompt_tokens + budget.REPLY_TOKENS
    # Only the builder gets to see a prompt. Anyone else's holds their memories.
    is_recorded = run.conversation.gpt_id and sight.is_whole(run, step)
    with journal.starting(step):
        day = budget.reserve(run, reserved)
        if is_recorded:
            sent.record(step, prompt)
    if step.speaks:
        live.publish(run.pk, f"speaking {step.pk}")
        assembly = Assembly(prompt_tokens, live.listener(run.pk, run.epoch))
    else:
        assembly = Assembly(prompt_tokens)
    assembly.blind = blind

    def record(status: Step.Status) -> Turn:
        turn = assembly.turn()
        if status == Step.Status.FAILED and not assembly.chunks:
            turn.usage = Usage()
        if not prompt.offers:
            turn.calls = []
        step.prompt_tokens, step.completion_tokens = turn.usage.prompt, turn.usage.completion
        with journal.marking(step, status, turn):
            budget.charge(run, turn.usage.total - reserved, day)
        return turn

    call = loop.submit(client.complete(endpoint, model.name, prompt, assembly))
    try:
        for ended in journal.lease.watch([call]):
            ended.result()
    except Stopped:
        record(Step.Status.CANCELLED)
        raise
    except ModelError:
        record(Step.Status.FAILED)
        raise
    turn = record(Step.Status.DONE)
    if turn.calls:
        # What it wrote on the way to a call now belongs to the step, not to the answer.
        live.publish(run.pk, "reset")
    return turn
