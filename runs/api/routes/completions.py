"""Chat Completions and Models. A call is deleted within seconds of its answer."""

from django.http import HttpResponseBase
from ninja import Router

from runs.api import completion_runs
from runs.api.auth import ApiRequest
from runs.api.bodies.completions import NewCompletion
from runs.api.events.completions import CompletionEvents
from runs.api.objects.completions import completion_object, model_object, new_header
from runs.api.schemas import Json

router = Router()


@router.get("/models")
def list_models(request: ApiRequest) -> Json:
    gpts = request.auth.gpts.order_by("created_at")
    return {"object": "list", "data": [model_object(gpt) for gpt in gpts]}


@router.get("/models/{model}")
def get_model(request: ApiRequest, model: str) -> Json:
    return model_object(request.auth.find_model(model))


@router.post("/chat/completions")
def create_completion(request: ApiRequest, body: NewCompletion) -> Json | HttpResponseBase:
    started = completion_runs.start(request.auth, body)
    header = new_header(body.model)
    if body.stream:
        writer = CompletionEvents(header, body.stream_options.include_usage)
        return started.follower.stream(writer, started.transcript)
    return completion_object(header, started.follower.wait(started.transcript))
