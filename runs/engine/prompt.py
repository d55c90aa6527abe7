"""What the model is sent: instructions, earlier turns and the scratchpad, within its context."""

from django.utils.translation import gettext as _

from builder import text
from builder.providers.errors import ModelError
from builder.providers.turns import ChatMessage, Offer, size
from runs.engine.models import Message, Run, Step

MUST_ANSWER = "No more tools can be called. Answer now, from what you have."
CUT = "\n[The rest was cut to fit the context.]"
NOT_RUN = "Cancelled: this call was not made."
GONE = "What this found has since been deleted."
# However large the context, one result is not worth more than this.
MOST_RESULT_TOKENS = 20_000
MOST_REPLY_TOKENS = 8192


def system(run: Run, must_answer: bool) -> ChatMessage:
    today = f"Today is {run.created_at:%A, %Y-%m-%d} (UTC)."
    parts = [run.spec.instructions, today, MUST_ANSWER if must_answer else ""]
    return {"role": "system", "content": "\n\n".join(filter(None, parts))}


def history(run: Run) -> list[list[ChatMessage]]:
    """The conversation up to this run, in exchanges that each start with a user's message."""
    exchanges: list[list[ChatMessage]] = []
    for message in run.conversation.branch(run.answer.parent_id):
        if message.role == Message.Role.USER:
            exchanges.append([{"role": "user", "content": message.text}])
        else:
            exchanges[-1] += _scratchpad(message.run, run.spec.model)
            # Some models refuse an empty message, and others two of the user's in a row.
            exchanges[-1].append({"role": "assistant", "content": message.text or "(no answer)"})
    return exchanges


def _scratchpad(run: Run, model: str) -> list[ChatMessage]:
    steps = {step.place: step for step in run.steps.all()}
    messages = []
    for step in steps.values():
        if step.kind == Step.Kind.MODEL and step.status == Step.Status.DONE and step.turn.calls:
            turn = step.turn
            if step.name != model:
                # One server's reasoning fields are another's bad request.
                turn.extra = {}
                turn.calls = [call.model_copy(update={"extra": {}}) for call in turn.calls]
            messages.append(turn.message())
            for number, call in enumerate(turn.calls):
                made = steps.get(f"{step.place}/{number}")
                messages.append(call.result((made.told or GONE) if made else NOT_RUN))
    return messages


def fit(
    first: ChatMessage, exchanges: list[list[ChatMessage]], offers: list[Offer], context_size: int
) -> list[ChatMessage]:
    """Cuts long results, then drops the oldest exchanges whole, so no call loses its result."""
    room = context_size - min(context_size // 4, MOST_REPLY_TOKENS) - size([first], offers)
    most = MOST_RESULT_TOKENS
    while size(kept := _cut(exchanges[-1], most)) > room:
        if not most:
            message = _(
                "This is too long for the model, which takes %(size)d tokens. Shorten the message "
                "or the instructions, or choose a model with a larger context."
            )
            raise ModelError(message % {"size": context_size})
        most = most * 3 // 4
    room -= size(kept)
    for exchange in reversed(exchanges[:-1]):
        shorter = _cut(exchange, MOST_RESULT_TOKENS)
        if size(shorter) > room:
            shorter = _cut(exchange, 50)
        if (room := room - size(shorter)) < 0:
            break
        kept = shorter + kept
    return [first, *kept]


def _cut(messages: list[ChatMessage], most: int) -> list[ChatMessage]:
    return [
        message | {"content": text.shorten(message["content"], most) + CUT}
        if message["role"] == "tool" and text.tokens(message["content"]) > most
        else message
        for message in messages
    ]
