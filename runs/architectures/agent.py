from builder.gpts.spec import Spec
from builder.providers.turns import ChatMessage, Turn
from runs.architectures.context import Context


def agent(context: Context, spec: Spec) -> Turn:
    """The model calls tools until it answers, or runs out of steps and must."""
    scratchpad: list[ChatMessage] = []
    for step in range(spec.architecture.max_steps):
        turn = context.model(f"{step}", scratchpad, tools=True)
        if not turn.calls:
            return turn
        scratchpad += [turn.message(), *context.tools(f"{step}", turn.calls)]
    return context.model("last", scratchpad, tools=False)
