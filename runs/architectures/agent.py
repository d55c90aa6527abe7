from collections import Counter

from builder.gpts.spec import Spec
from builder.providers.types import ChatMessage, ModelResponse
from runs.architectures.context import Context

MAX_FAILURES = 3


def agent(context: Context, spec: Spec) -> ModelResponse:
    """The model calls tools until it answers. It must answer once it is out of steps, or stuck."""
    scratchpad: list[ChatMessage] = []
    failures: Counter[str] = Counter()
    for step in range(spec.architecture.max_steps):
        turn = context.call_model(f"{step}", scratchpad, offer_tools=True)
        if not turn.calls:
            return turn
        observations = context.call_tools(f"{step}", turn.calls)
        scratchpad += [
            turn.as_message(),
            *(seen.call.result_message(seen.text) for seen in observations),
        ]
        failures.update({seen.call.signature for seen in observations if seen.failed})
        if MAX_FAILURES in failures.values():
            break
    return context.call_model("last", scratchpad, offer_tools=False)
