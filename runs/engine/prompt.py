"""What the model is sent: instructions, earlier turns and the scratchpad, within its context."""

from dataclasses import dataclass
from itertools import zip_longest

from django.utils import translation
from django.utils.translation import gettext as _

from builder.gpts.spec import Spec
from builder.lib import text
from builder.providers.errors import ModelError
from builder.providers.types import ChatMessage, ToolCall, ToolDefinition, estimate_tokens
from runs.architectures.flow import ASK_USER
from runs.engine import attachments
from runs.engine.models import Attachment, Message, Run, Step

MUST_ANSWER = "No more tools can be called. Answer now, from what you have."
CUT = "\n[The rest was cut to fit the context.]"
NOT_RUN = "Cancelled: this call was not made."
GONE = "What this found has since been deleted."
# However large the context, one result is not worth more than this.
MAX_RESULT_TOKENS = 20_000
# What is left of an earlier result, where its whole does not fit.
OLD_RESULT_TOKENS = 200
MAX_REPLY_TOKENS = 8192
# Older ones are only named.
MAX_PICTURES = 20


@dataclass
class Exchange:
    """A user's message and all that answered it. It is kept or dropped whole, so no call is ever
    parted from its result."""

    id: str
    messages: list[ChatMessage]

    def cut(self, most: int) -> list[ChatMessage]:
        return [
            message | {"content": text.shorten(message["content"], most) + CUT}
            if message["role"] == "tool" and text.tokens(message["content"]) > most
            else message
            for message in self.messages
        ]


def system(run: Run, spec: Spec, notes: list[str], must_answer: bool) -> ChatMessage:
    today = f"Today is {run.created_at:%A, %Y-%m-%d} (UTC)."
    parts = [spec.instructions, today, *notes, MUST_ANSWER if must_answer else ""]
    return {"role": "system", "content": "\n\n".join(filter(None, parts))}


def exchanges(branch: list[Message], model: str) -> list[Exchange]:
    """There is always one. Through the API, it need not begin with the user."""
    found = [Exchange("", [])]
    pictures = [file for message in branch for file in message.files.all() if file.picture]
    branch = [message for message in branch if message.role != Message.Role.SYSTEM]
    for message, after in zip_longest(branch, branch[1:]):
        so_far = found[-1].messages
        if message.role == Message.Role.USER:
            found.append(Exchange(message.pk, [_question(message, pictures[-MAX_PICTURES:])]))
        elif message.role == Message.Role.ASSISTANT:
            so_far += _scratchpad(message.run, model) if message.has_run else []
            # Some models refuse an empty message, and others two of the user's in a row.
            if message.text or (after and after.role == Message.Role.USER):
                so_far.append({"role": "assistant", "content": message.text or "(no answer)"})
        elif message.role == Message.Role.CALL:
            if not so_far or so_far[-1]["role"] != "assistant":
                so_far.append({"role": "assistant", "content": None})
            call = ToolCall(
                id=message.extra["call_id"], name=message.extra["name"], arguments=message.text
            )
            so_far[-1].setdefault("tool_calls", []).append(call.wire())
        elif message.role == Message.Role.RESULT:
            so_far.append(ToolCall(id=message.extra["call_id"]).result(message.text))
    return found if found[0].messages else found[1:] or found


def _question(message: Message, shown: list[Attachment]) -> ChatMessage:
    files = list(message.files.all())
    note = f"[Attached: {', '.join(file.name for file in files)}]" if files else ""
    question = {"role": "user", "content": f"{message.text}\n\n{note}".strip()}
    pictures = list(
        filter(None, (attachments.as_data_url(file) for file in files if file in shown))
    )
    return {**question, "pictures": pictures} if pictures else question


def _scratchpad(run: Run, model: str) -> list[ChatMessage]:
    steps = {step.place: step for step in run.steps.all() if not step.depth}
    messages: list[ChatMessage] = []
    for step in steps.values():
        if step.label and step.name == ASK_USER and step.status == Step.Status.DONE:
            messages.append({"role": "assistant", "content": (step.arguments or {})["question"]})
            messages.append({"role": "user", "content": step.result.text})
        if step.kind == Step.Kind.MODEL and step.status == Step.Status.DONE and step.turn.calls:
            turn = step.turn
            if step.name != model:
                # One server's reasoning fields are another's bad request.
                turn.extra = {}
                turn.calls = [call.model_copy(update={"extra": {}}) for call in turn.calls]
            messages.append(turn.message())
            for number, call in enumerate(turn.calls):
                made = steps.get(f"{step.place}/{number}")
                messages.append(call.result((made.text_for_model or GONE) if made else NOT_RUN))
    return messages


def _too_long() -> str:
    return _(
        "This is too long for the model, which takes %(size)d tokens. Shorten the message "
        "or the instructions, or choose a model with a larger context."
    )


def was_too_long(run: Run) -> bool:
    with translation.override(run.language):
        return run.error.startswith(_too_long().partition("%")[0])


def room_in(context_size: int) -> int:
    return context_size - min(context_size // 4, MAX_REPLY_TOKENS)


def fitted(pieces: list[str], room: int) -> str:
    most = MAX_RESULT_TOKENS
    while (
        most > OLD_RESULT_TOKENS and sum(min(text.tokens(piece), most) for piece in pieces) > room
    ):
        most = most * 3 // 4
    return "".join(
        text.shorten(p, most) + CUT if text.tokens(p) > most else p for p in pieces
    ).strip()


def fit(
    start: list[ChatMessage],
    history: list[Exchange],
    tool_definitions: list[ToolDefinition],
    context_size: int,
    most_tokens: int | None = None,
) -> tuple[list[ChatMessage], int]:
    """Cuts long results, then drops the oldest exchanges. Also returns how many it dropped."""
    *earlier, current = history
    room = min(room_in(context_size), most_tokens or context_size) - estimate_tokens(
        start, tool_definitions
    )
    short = [estimate_tokens(exchange.cut(OLD_RESULT_TOKENS)) for exchange in earlier]
    # A long result must not push out the whole conversation.
    most, spare = MAX_RESULT_TOKENS, min(sum(short), room // 3)
    while estimate_tokens(kept := current.cut(most)) > room - (
        spare if most > OLD_RESULT_TOKENS else 0
    ):
        if not most:
            raise ModelError(_too_long() % {"size": context_size})
        most = most * 3 // 4
    room -= estimate_tokens(kept) + sum(short)
    dropped = 0
    while room < 0:
        room, dropped = room + short[dropped], dropped + 1
    older: list[list[ChatMessage]] = []
    for exchange, least in list(zip(earlier, short, strict=True))[dropped:][::-1]:
        whole = exchange.cut(MAX_RESULT_TOKENS)
        fits = (extra := estimate_tokens(whole) - least) <= room
        older.append(whole if fits else exchange.cut(OLD_RESULT_TOKENS))
        room -= extra * fits
    return [*start, *(message for part in reversed(older) for message in part), *kept], dropped
