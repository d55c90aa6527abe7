"""The Responses API's responses."""

from functools import partial

from django.db import transaction
from django.http import HttpResponseBase
from ninja import Query, Router

from runs.api import input_items, inputs, reasoning, response_runs, run_control
from runs.api.auth import ApiRequest
from runs.api.bodies.responses import NewResponse
from runs.api.errors import ApiError, unsupported
from runs.api.events.responses import ResponseEvents
from runs.api.ids import ConversationType
from runs.api.models import Response
from runs.api.objects.completions import check_prompt_fitted
from runs.api.objects.responses import response_object
from runs.api.paging import Paging
from runs.api.schemas import Json, deleted_object
from runs.api.streaming import RunFollower
from runs.api.transcript import Transcript
from runs.engine import commands

router = Router()


@router.post("/responses")
def create_response(request: ApiRequest, body: NewResponse) -> Json | HttpResponseBase:
    caller = request.auth.for_end_user(body.end_user)
    gpt = caller.find_model(body.model)
    run_control.admit(caller)
    if body.conversation and body.previous_response_id:
        raise ApiError("Give 'conversation' or 'previous_response_id', not both.", "conversation")
    if not body.store and (body.background or body.conversation):
        raise unsupported("store", "A background response, or one in a conversation, is stored.")
    messages = input_items.to_messages(caller, body.input_items)
    reasoning.restore(caller, gpt, messages)
    with inputs.staged(caller, messages), transaction.atomic():
        response = response_runs.start(caller, gpt, body, messages)
        transcript = Transcript.of_response(caller, response)
    on_close = partial(_clean_up, response, body)
    follower = RunFollower(caller, response.run, response.since, on_close)
    if body.stream:
        return follower.stream(ResponseEvents(response), transcript)
    if not body.background:
        transcript = follower.wait()
        if body.truncation == "disabled":
            check_prompt_fitted(transcript, "input")
    return response_object(response, transcript)


@router.get("/responses/{response_id}")
def get_response(
    request: ApiRequest, response_id: str, stream: bool = False
) -> Json | HttpResponseBase:
    caller = request.auth
    response = caller.find_response(response_id)
    transcript = Transcript.of_response(caller, response)
    if "starting_after" in request.GET:
        raise unsupported("starting_after")
    if stream and response.settled:
        raise unsupported("stream")
    response.echo["include"] += request.GET.getlist("include[]")
    if stream:
        run_control.admit(caller)
        follower = RunFollower(caller, response.run, response.since)
        return follower.stream(ResponseEvents(response), transcript)
    return response_object(response, transcript)


@router.post("/responses/{response_id}/cancel")
def cancel_response(request: ApiRequest, response_id: str) -> Json:
    response = request.auth.find_response(response_id)
    if response.is_working:
        commands.stop(response.run)
        transcript = RunFollower(request.auth, response.run, response.since).wait()
    else:
        transcript = Transcript.of_response(request.auth, response)
    return response_object(response, transcript)


@router.delete("/responses/{response_id}")
@transaction.atomic
def delete_response(request: ApiRequest, response_id: str) -> Json:
    response = request.auth.find_response(response_id)
    conversation = response.run.conversation
    response.delete()
    # A chain goes with its last response.
    is_chain = not ConversationType.CONVERSATION.matches(conversation.pk)
    if is_chain and not conversation.runs.exclude(responses=None).exists():
        commands.delete_conversation(conversation)
    return deleted_object(response_id, "response")


@router.get("/responses/{response_id}/input_items")
def list_input_items(request: ApiRequest, response_id: str, paging: Query[Paging]) -> Json:
    return paging.of_list(request.auth.find_response(response_id).given)


def _clean_up(response: Response, body: NewResponse) -> None:
    """What becomes of a response's run once its request has ended."""
    if not body.store:
        try:
            reasoning.keep(response.run)
        finally:
            run_control.delete_with_conversation(response.run, wipe_log=True)
    elif not body.background:
        run_control.stop_if_abandoned(response.run, response.since)
