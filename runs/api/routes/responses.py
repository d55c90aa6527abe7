"""Responses. Those that follow one another are a branch of one conversation."""

from functools import partial
from typing import Annotated, Literal

from django.db import transaction
from django.http import HttpResponseBase
from ninja import Query, Router
from pydantic import Field

from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.knowledge.filters import Filter
from runs.api import history, inputs, items, run_control, tools
from runs.api.auth import ApiCaller, ApiRequest, find, find_all
from runs.api.errors import ApiError, unsupported
from runs.api.inputs import IncomingMessage
from runs.api.items import Items
from runs.api.models import Response
from runs.api.response_objects import ResponseEvents, response_object
from runs.api.schemas import Body, Count, Json, Paging, WithMetadata, deleted
from runs.api.streaming import RunFollower
from runs.api.tools import (
    FunctionDefinition,
    JsonSchemaFormat,
    PlainFormat,
    Sampling,
    SearchOptions,
)
from runs.api.transcript import APPROVAL, Transcript
from runs.engine import commands
from runs.engine.models import Conversation, Message, Run
from runs.engine.options import RunOptions

router = Router()


class FlatFunction(FunctionDefinition):
    type: Literal["function"]


class FileSearch(SearchOptions):
    type: Literal["file_search"]
    vector_store_ids: list[str] = Field(max_length=20)
    filters: Filter | None = None


class Container(Body):
    type: Literal["auto"]
    file_ids: list[str] = Field([], max_length=100)


class Interpreter(Body):
    type: Literal["code_interpreter"]
    container: Container


class WebSearch(Body):
    type: Literal["web_search", "web_search_preview"]
    search_context_size: Literal["medium"] = "medium"


class FlatChoice(Body):
    type: Literal["function", "file_search", "code_interpreter"]
    name: str = ""


class FlatShape(JsonSchemaFormat):
    type: Literal["json_schema"]


class TextSettings(Body):
    format: Annotated[PlainFormat | FlatShape, Field(discriminator="type")] = PlainFormat(
        type="text"
    )
    verbosity: Literal["low", "medium", "high"] | None = None


class Reasoning(Body):
    effort: str | None = None


class Reference(Body):
    id: str


ResponseTool = Annotated[
    FlatFunction | FileSearch | Interpreter | WebSearch, Field(discriminator="type")
]
Included = Literal[
    "file_search_call.results", "code_interpreter_call.outputs", "reasoning.encrypted_content"
]


class NewResponse(Sampling, WithMetadata, tools.WithIgnoredFields):
    model: str
    input: str | Items = []
    instructions: str | None = None
    previous_response_id: str | None = None
    conversation: str | Reference | None = None
    background: bool = False
    store: bool = True
    stream: bool = False
    include: list[Included] = []
    max_output_tokens: Count | None = None
    parallel_tool_calls: bool = True
    reasoning: Reasoning = Reasoning()
    text: TextSettings = TextSettings()
    tool_choice: Literal["none", "auto", "required"] | FlatChoice = "auto"
    tools: list[ResponseTool] = Field([], max_length=128)
    truncation: Literal["auto"] = "auto"

    @property
    def conversation_id(self) -> str | None:
        given = self.conversation
        return given.id if isinstance(given, Reference) else given


@router.post("/responses")
def create_response(request: ApiRequest, body: NewResponse) -> Json | HttpResponseBase:
    caller, gpt = request.auth.naming(body.end_user), request.auth.model(body.model)
    run_control.admit(caller)
    if body.conversation and body.previous_response_id:
        raise ApiError("Give 'conversation' or 'previous_response_id', not both.", "conversation")
    if not body.store and (body.background or body.conversation):
        raise unsupported("store", "A background response, or one in a conversation, is stored.")
    said = body.input
    given = items.read(
        caller, [items.MessageItem(role="user", content=said)] if isinstance(said, str) else said
    )
    with inputs.staged(caller, given), transaction.atomic():
        response = _begin(caller, gpt, body, given)
        first = _seen(caller, response)
    follower = RunFollower(caller, response.run, response.since)
    if not body.store:
        follower.finally_ = partial(run_control.forget, response.run, wipe=True)
    elif not body.background:
        follower.finally_ = partial(run_control.abandon, response.run, response.since)
    if body.stream:
        return follower.stream(ResponseEvents(response), first)
    return response_object(response, first if body.background else follower.wait())


@router.get("/responses/{response_id}")
def get_response(
    request: ApiRequest, response_id: str, stream: bool = False
) -> Json | HttpResponseBase:
    response = _find(request.auth, response_id)
    seen = _seen(request.auth, response)
    if "starting_after" in request.GET or (stream and response.settled):
        raise unsupported("starting_after" if "starting_after" in request.GET else "stream")
    response.echo["include"] += request.GET.getlist("include[]")
    if stream:
        run_control.admit(request.auth)
        return RunFollower(request.auth, response.run, response.since).stream(
            ResponseEvents(response), seen
        )
    return response_object(response, seen)


@router.post("/responses/{response_id}/cancel")
def cancel_response(request: ApiRequest, response_id: str) -> Json:
    response = _find(request.auth, response_id)
    if response.run.working and not response.settled:
        commands.stop(response.run)
        return response_object(
            response, RunFollower(request.auth, response.run, response.since).wait()
        )
    return response_object(response, _seen(request.auth, response))


@router.delete("/responses/{response_id}")
@transaction.atomic
def delete_response(request: ApiRequest, response_id: str) -> Json:
    response = _find(request.auth, response_id)
    conversation = response.run.conversation
    response.delete()
    if not (
        conversation.pk.startswith("conv_") or conversation.runs.exclude(responses=None).exists()
    ):
        commands.delete_conversation(conversation)
    return deleted(response_id, "response")


@router.get("/responses/{response_id}/input_items")
def list_input_items(request: ApiRequest, response_id: str, paging: Query[Paging]) -> Json:
    return paging.of_list(_find(request.auth, response_id).given)


def _begin(
    caller: ApiCaller, gpt: GPT, body: NewResponse, given: list[IncomingMessage]
) -> Response:
    spec = _spec(caller, gpt, body)
    choice = body.tool_choice
    wanted = (
        choice
        if isinstance(choice, str)
        else tools.ForcedToolChoice(
            type=choice.type, function=tools.NamedFunction(name=choice.name)
        )
    )
    terms = RunOptions(
        max_completion_tokens=body.max_output_tokens,
        tool_choice=tools.forced(spec, wanted, any(message.enclosed for message in given)),
        streamed=body.stream,
    )
    conversation = _conversation(caller, body)
    if conversation:
        waiting = run_control.waiting_in(conversation)
    else:
        waiting = run_control.waiting_for(caller, gpt, given) if body.store else None
    only_outputs = len(run_control.last_results(given)) == len(given)
    if waiting and waiting.gpt_id == gpt.pk and (only_outputs or not conversation):
        run_control.settle(caller, waiting)
        since = run_control.resume(caller, waiting, gpt, given, spec, terms, "input")
        run, rows = waiting, []
    else:
        rest = run_control.close(caller, waiting, given, "input") if waiting else given
        conversation = conversation or run_control.conversation_for(
            caller, "chain_", stored=body.store
        )
        rows = inputs.append(conversation, conversation.leaf_id, rest)
        if not conversation.leaf_id:
            raise ApiError("Give some 'input'.", "input")
        run_control.check_history(conversation, spec, "input")
        if body.previous_response_id:
            caller = caller.following(Run.objects.filter(responses=body.previous_response_id))
        elif body.conversation:
            caller = caller.following(conversation.runs.all())
        run, since = run_control.start(caller, conversation, gpt, spec, terms, {}), 0
    if waiting:
        rows = [Message(role=new.role, text=new.text, extra=new.extra) for new in given]
    echo = body.model_dump(by_alias=True, exclude={"input", "stream"}) | {
        "tools": [tool.given() for tool in body.tools],
        "conversation": {"id": body.conversation_id} if body.conversation else None,
    }
    return run.responses.create(since=since, echo=echo, given=list(map(items.shown, rows)))


def _conversation(caller: ApiCaller, body: NewResponse) -> Conversation | None:
    """With its leaf where the new response goes."""
    if body.conversation_id:
        run_control.hold(conversation := caller.thread(body.conversation_id, "conv_"), Run.WORKING)
        return conversation
    if not body.previous_response_id:
        return None
    previous = _find(caller, body.previous_response_id, "previous_response_id")
    if previous.run.working and not previous.settled:
        raise ApiError(f"The response {previous.pk} has not ended.", "previous_response_id")
    conversation = previous.run.conversation
    conversation.leaf_id = previous.run.answer_id
    if body.store and not (previous.settled or conversation.pk.startswith("conv_")):
        return conversation
    output = response_object(previous, _seen(caller, previous))["output"]
    pending = {item["call_id"]: item["name"] for item in output if item["type"] == "function_call"}
    if APPROVAL in pending.values():
        message = f"{APPROVAL} is answered once, as it was asked: stored, and in its conversation."
        raise ApiError(message, "previous_response_id")
    copy = run_control.conversation_for(caller, "chain_", stored=body.store)
    inputs.append(copy, None, history.retold(conversation, pending))
    return copy


def _spec(caller: ApiCaller, gpt: GPT, body: NewResponse) -> Spec:
    """The request's instructions and tools are added to the GPT's own."""
    spec = run_control.spec_of(gpt)
    run_control.instruct(spec, body.instructions or "", "instructions")
    run_control.add_functions(spec, [tool for tool in body.tools if isinstance(tool, FlatFunction)])
    for tool in body.tools:
        if isinstance(tool, FileSearch):
            spec.stores += tools.check_stores(caller, tool.vector_store_ids)
            spec.searching = tool.searching.model_copy(update={"only": tool.filters})
        elif not isinstance(tool, FlatFunction):
            if (name := tool.type.removesuffix("_preview")) not in spec.tools:
                caller.must_edit(gpt, "tools")
                tools.switch(spec, name)
            if isinstance(tool, Interpreter):
                spec.uploads += [
                    f.pk
                    for f in find_all(caller.files, tool.container.file_ids, "file", "file_ids")
                ]
    settings = body.given() | body.text.given("verbosity")
    if body.reasoning.effort:
        settings["reasoning_effort"] = body.reasoning.effort
    if body.text.has("format"):
        shape = body.text.format.given()
        kind = shape.pop("type")
        settings["response_format"] = {"type": kind} | ({"json_schema": shape} if shape else {})
    tools.tune(spec, settings)
    return spec


def _find(caller: ApiCaller, pk: str, param: str | None = None) -> Response:
    stored = caller.conversations.filter(kind=Conversation.Kind.API)
    return find(Response.objects.filter(run__conversation__in=stored), pk, "response", param)


def _seen(caller: ApiCaller, response: Response) -> Transcript:
    return Transcript(Run.objects.get(pk=response.run_id), caller.whole, response.since)
