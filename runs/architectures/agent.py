"""The agent loop."""

from collections import Counter

from django.utils.translation import gettext as _

from builder.flows.nodes import Architecture
from builder.gpts.spec import Spec
from builder.providers.errors import NO_TOOLS, ModelError
from builder.providers.types import ChatMessage, ModelResponse
from runs.architectures.context import Context
from runs.architectures.flow import flow

# The model is stuck once the same call has failed in this many rounds.
MAX_FAILURES = 3
SINGLE_CALL = Architecture(kind="single")


def agent(context: Context, spec: Spec) -> ModelResponse:
    """Lets the model call tools until it answers. Out of rounds, or stuck, it must answer."""
    scratchpad: list[ChatMessage] = []
    failures: Counter[str] = Counter()
    for round_number in range(spec.architecture.max_steps):
        place = str(round_number)
        try:
            response = context.call_model(place, scratchpad, offer_tools=True)
        except ModelError as error:
            if scratchpad or not NO_TOOLS.search(str(error)):
                raise
            return _without_tool_calling(context, spec, error)
        if not response.calls:
            return response

        observations = context.call_tools(place, response.calls)
        scratchpad.append(response.as_message())
        failed_calls = set()
        for observation in observations:
            scratchpad.append(observation.as_message())
            if observation.failed:
                failed_calls.add(observation.call.signature)

        failures.update(failed_calls)
        if MAX_FAILURES in failures.values():
            break
    return context.call_model("last", scratchpad, offer_tools=False)


def _without_tool_calling(context: Context, spec: Spec, refusal: ModelError) -> ModelResponse:
    """The answer of a model that cannot call tools, for which a flow can still search the files."""
    if context.needs_tool_calling:
        advice = _(
            "This model cannot use actions or capabilities by itself. Under Advanced, choose "
            "another model, or Router as the architecture."
        )
        raise ModelError(f"{advice} {refusal}")
    return flow(context, spec.model_copy(update={"architecture": SINGLE_CALL}))
