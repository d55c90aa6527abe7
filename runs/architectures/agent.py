"""The agent loop."""

from collections import Counter

from builder.gpts.spec import Spec
from builder.providers.types import ChatMessage, ModelResponse
from runs.architectures.context import Context

# The model is stuck once the same call has failed in this many rounds.
MAX_FAILURES = 3


def agent(context: Context, spec: Spec) -> ModelResponse:
    """Lets the model call tools until it answers. Out of rounds, or stuck, it must answer."""
    scratchpad: list[ChatMessage] = []
    failures: Counter[str] = Counter()
    for round_number in range(spec.architecture.max_steps):
        place = str(round_number)
        response = context.call_model(place, scratchpad, offer_tools=True)
        if not response.calls:
            return response

        observations = context.call_tools(place, response.calls)
        scratchpad.append(response.as_message())
        failed_calls = set()
        for observation in observations:
            scratchpad.append(observation.call.result_message(observation.text))
            if observation.failed:
                failed_calls.add(observation.call.signature)

        failures.update(failed_calls)
        if MAX_FAILURES in failures.values():
            break
    return context.call_model("last", scratchpad, offer_tools=False)
