"""One turn of the Create tab: read the draft, ask the model once, and save what it gave."""

import json

from django.utils.translation import gettext as _

from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.providers.types import CUT_OFF, HALTED, ModelResponse, ToolCall
from runs.architectures.context import Context, Observation, StepOrigin
from runs.architectures.values import find_json_object
from runs.drafting import large_model, small_model
from runs.drafting.request import DraftRequest, JsonObject, prose
from runs.tools.base import ConversationHistory
from runs.tools.builtin.drafting import EDIT, READ, DraftReading, DraftResult, labels_of

INSTRUCTIONS = "You help a person set up a GPT, which is a custom chatbot."
ORIGIN = StepOrigin(by_model=False)
# By whether the model is small, and whether the draft is new.
REQUESTS: dict[tuple[bool, bool], type[DraftRequest]] = {
    (True, True): small_model.FirstLines,
    (True, False): small_model.OneChange,
    (False, True): large_model.FirstDraft,
    (False, False): large_model.Revision,
}


def builder_for(gpt: GPT) -> Spec:
    """The spec of the GPT that helps a person to build this one."""
    return Spec(name="Builder", instructions=INSTRUCTIONS, model=gpt.spec.model)


def build(context: Context, conversation: ConversationHistory) -> ModelResponse:
    """Changes the draft as the newest message asks, and says what was done."""
    observation = _call(context, READ, {})
    if observation.failed:
        return ModelResponse(text=_("I could not read the draft. Try again."), finish=HALTED)
    reading = conversation.results(DraftReading, READ)[0]
    request = REQUESTS[reading.is_model_small, reading.is_new](
        reading,
        files=observation.text.removeprefix(reading.text).strip(),
        sentence=conversation.questions()[0],
        message=context.question,
    )
    reply = _ask(context, request)
    if reply is None:
        text = _("The model's reply could not be used, so the draft is as it was. Try again.")
        return ModelResponse(text=text, finish=HALTED)
    result = DraftResult(text="")
    changes = request.changes(reply)
    if changes:
        _call(context, EDIT, changes)
        result = conversation.results(DraftResult, EDIT)[0]
    if result.failed:
        text = _("The model's changes could not be saved, so the draft is as it was.")
        return ModelResponse(text=text, finish=HALTED)
    return ModelResponse(text=_report(request, reply, result))


def _call(context: Context, tool: str, arguments: JsonObject) -> Observation:
    call = ToolCall(id=tool, name=tool, arguments=json.dumps(arguments))
    [observation] = context.call_tools(tool, [call], ORIGIN)
    return observation


def _ask(context: Context, request: DraftRequest) -> JsonObject | None:
    """The model's reply; None if it gives no JSON object in two attempts."""
    task = request.task()
    for place in ("write", "write/again"):
        response = context.give_task(place, ORIGIN, task, request.schema())
        reply = find_json_object(response.text)
        if reply is not None and response.finish not in CUT_OFF:
            return reply
        task = [*task, "\n\nReply with one short JSON object, and nothing else."]
    return None


def _report(request: DraftRequest, reply: JsonObject, result: DraftResult) -> str:
    """What the person is told. The model's own words come only with what really happened."""
    paragraphs = [prose(reply.get("reply"), large_model.REPLY_LENGTH) or _summary(result)]
    reading = request.reading
    paragraphs.append(request.remark(reply))
    if result.kept:
        kept = _("You have written these yourself, so I left them: %(fields)s.")
        paragraphs.append(kept % {"fields": labels_of(result.kept)})
    if reading.is_new and reading.unreadable_names:
        unreadable = _("I could not read these files: %(names)s. Knowledge says why.")
        paragraphs.append(unreadable % {"names": ", ".join(reading.unreadable_names)})
    return "\n\n".join(filter(None, paragraphs))


def _summary(result: DraftResult) -> str:
    if not result.after:
        return _(
            "I changed nothing. Give me a new name, description or starter, or a rule to follow. "
            "To ask your GPT a question, use Preview."
        )
    summary = _("I wrote these: %(fields)s. Try it in Preview, or tell me what to change.")
    return summary % {"fields": labels_of(list(result.after))}
