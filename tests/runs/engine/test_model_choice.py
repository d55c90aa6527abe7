"""What a run tries when its prompt is too long for the model, or the model is out of service."""

import json

import pytest

from builder.gpts.models import Link
from builder.ledger.models import Entry
from builder.providers.models import Connection, Model
from builder.providers.overflow import Overflow, find_overflow
from runs.engine.models import Run, Step
from tests.support.factories import Chat, function, publish, work
from tests.support.servers import HANG_UP, ModelServer, Reply, call, delta, say, stream

DOWN = Reply({"error": {"message": "Down"}}, 503)
WITH_LIMIT = "This model's maximum context length is 4096 tokens. However, you requested more."
WITHOUT_LIMIT = "Your input exceeds the context window of this model."


@pytest.mark.parametrize(
    ("complaint", "limit"),
    [
        ("This model's maximum context length is 8192 tokens. However, it was 8545 tokens.", 8192),
        ("Input tokens exceed the configured limit of 272,000 tokens. It was 300000.", 272_000),
        ("prompt is too long: 213462 tokens > 200000 maximum", 200_000),
        (
            "input token count (1196265) exceeds the maximum number of tokens allowed (1048575)",
            1_048_575,
        ),
        ("This model's maximum prompt length is 131072 but the request contains 537812", 131_072),
        ("Input length (265330) exceeds model's maximum context length (262144).", 262_144),
        ("The input (9000 tokens) is longer than the model's context length (8192 tokens).", 8192),
        ("Range of input length should be [1, 30720]", 30_720),
        (
            "Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
            32_768,
        ),
        ("Your request exceeded model token limit: 8192 (requested: 9000)", 8192),
        ("The prompt (length 5000) is longer than the maximum model length of 4096.", 4096),
        (
            "Trying to keep the first 6000 tokens. It is loaded with context length of only 4096",
            4096,
        ),
        (
            {
                "message": "the request exceeds the context size",
                "n_prompt_tokens": 7000,
                "n_ctx": 4096,
            },
            4096,
        ),
        (WITHOUT_LIMIT, None),
        ({"code": "context_length_exceeded"}, None),
        ("Please reduce the length of the messages or completion.", None),
    ],
)
def test_servers_wordings_of_an_overflow_are_read(complaint, limit):
    assert find_overflow({"error": complaint}) == Overflow(limit)


@pytest.mark.parametrize(
    "complaint",
    [
        "Rate limit reached on tokens per min: Limit 30000, Requested 31000",
        "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens",
        "Invalid 'tools[0].name': string too long. Expected a maximum length of 128",
        "Context deadline exceeded",
    ],
)
def test_other_limits_are_no_overflow(complaint):
    assert find_overflow(complaint) is None


def limit_context(model, complaint, characters_per_token=3.5, in_stream=False):
    """Has the server take 4,096 tokens. Returns the list of the requests that it refuses."""
    refused = []

    def answer(request):
        body = request.json
        tokens = len(json.dumps(body["messages"])) / characters_per_token
        if tokens + body.get("max_tokens", 0) <= 4096:
            return say("Noted")
        refused.append(body)
        error = {"error": {"message": complaint}}
        return stream(error) if in_stream else Reply(error, 400)

    model.routes["/v1/chat/completions"] = answer
    return refused


@pytest.mark.parametrize("in_stream", [False, True])
@pytest.mark.parametrize("kind", ["agent", "single"])
def test_the_size_is_learnt_and_the_conversation_goes_on(client, owner, model, kind, in_stream):
    refused = limit_context(model, WITH_LIMIT, in_stream=in_stream)
    chat = Chat.own(client, publish(owner, architecture={"kind": kind}))
    assert [chat.ask("word " * 500).status for _turn in range(12)] == ["done"] * 12
    assert Model.objects.get().context_size == 4096
    assert len(refused) == 1
    assert "A summary of our conversation" in str(model.asked[-1])


@pytest.mark.parametrize(("complaint", "size"), [(WITH_LIMIT, 4096), (WITHOUT_LIMIT, 128_000)])
def test_a_server_that_counts_more_tokens_gets_less(client, owner, model, complaint, size):
    limit_context(model, complaint, characters_per_token=1.5)
    chat = Chat.own(client, publish(owner))
    assert [chat.ask("word " * 200).status for _turn in range(15)] == ["done"] * 15
    assert Model.objects.get().context_size == size


@pytest.mark.parametrize(
    ("complaint", "error"), [(WITH_LIMIT, "4096"), (WITHOUT_LIMIT, "too long")]
)
def test_a_message_that_cannot_fit_says_so_and_the_next_is_answered(
    client, owner, model, complaint, error
):
    limit_context(model, complaint)
    chat = Chat.own(client, publish(owner))
    assert error in chat.ask("word " * 5000).error
    assert chat.ask("Hello").status == "done"


def test_a_limit_on_the_reply_is_lowered_to_what_the_context_leaves(client, owner, model):
    refused = limit_context(model, WITH_LIMIT)
    chat = Chat.own(client, publish(owner))
    chat.post()
    Run.objects.update(stored_options={"max_completion_tokens": 4096})
    work()
    assert chat.run.status == "done"
    assert len(refused) == 1
    assert 3000 < model.asked[-1]["max_tokens"] < 4096


def test_a_size_that_an_error_quotes_from_the_asker_is_not_stored(client, owner, model):
    model.routes["/v1/chat/completions"] = lambda request: Reply({"input": request.json}, 422)
    assert Chat.own(client, publish(owner)).ask(WITH_LIMIT).status == "failed"
    assert Model.objects.get().context_size == 128_000


def test_a_server_that_takes_nothing_is_not_asked_for_ever(client, owner, model, api):
    refused = limit_context(model, WITHOUT_LIMIT, characters_per_token=0.001)
    assert Chat.own(client, publish(owner)).ask().status == "failed"
    assert len(refused) <= 7


def test_ollama_in_the_environment_is_not_taken_for_a_large_model(db, settings):
    settings.ENVIRONMENT_MODEL = "qwen3"
    settings.ENVIRONMENT_BASE_URL = "http://host.docker.internal:11434/v1"
    Connection.objects.follow_environment()
    assert Model.objects.get().context_size == 4096


@pytest.fixture
def fallback(model):
    with ModelServer() as server:
        spare = Connection.objects.create(base_url=server.base_url).add_model("spare")
        Model.objects.set_fallback(spare)
        yield server


@pytest.mark.parametrize(
    "faults",
    [
        [DOWN] * 3,
        [HANG_UP] * 3,
        [stream(delta(content="Half"), done=False)] * 3,
        [Reply({}, 429, {"Retry-After": "3600"})],
        [Reply({}, 402)],
    ],
)
def test_the_fallback_answers_once_retries_have_failed(client, owner, model, fallback, faults):
    model.will(*faults)
    fallback.will(say("Hi"))
    chat = Chat.own(client, publish(owner))
    run = chat.ask()
    assert run.answer.text == "Hi"
    assert not model.script
    assert list(run.steps.values_list("name", "status")) == [
        ("scripted", "failed"),
        ("spare", "done"),
    ]
    assert "out of service, so spare answered" in chat.page
    assert Entry.objects.get(model="spare").completion_tokens == 20
    model.will(say("Back"))
    assert chat.ask().steps.get().name == "scripted"
    assert chat.page.count("out of service") == 1


def test_a_visitor_is_told_of_the_fallback_but_not_its_name(owner, model, fallback):
    model.will(*[DOWN] * 3)
    fallback.will(say("Hi"))
    chat = Chat.visit(Link.objects.create(gpt=publish(owner)))
    chat.ask()
    assert "so another one answered" in chat.page
    assert "spare" not in chat.page


@pytest.mark.parametrize("status", [400, 401, 404])
def test_a_fault_of_the_setup_is_not_covered_up(client, owner, model, fallback, status):
    model.will(Reply({"error": {"message": "No"}}, status))
    assert Chat.own(client, publish(owner)).ask().status == "failed"
    assert not fallback.requests


def test_a_fallback_that_fails_too_ends_the_run(client, owner, model, fallback):
    model.will(*[DOWN] * 3)
    fallback.will(Reply({}, 401))
    chat = Chat.own(client, publish(owner))
    error = chat.ask().error
    assert "(503: Down) The fallback model, spare, failed too: The model server refused" in error
    assert "out of service" not in chat.page


def test_the_fallback_goes_on_in_mid_run_with_its_own_limits(client, owner, model, fallback, api):
    Model.objects.filter(label="spare").update(context_size=2048)
    api.routes["/orders/7"] = Reply(b"word " * 5000)
    model.will(call("order", id="7"), *[DOWN] * 3)
    refusal = Reply({"error": {"message": "Unsupported", "param": "temperature"}}, 400)
    fallback.will(refusal, call("pay"), say("Paid"))
    functions = [function(api), function(api, "pay", "POST", "/pay")]
    chat = Chat.own(client, publish(owner, functions=functions, tuning={"temperature": 0.2}))
    assert chat.ask().status == "waiting"
    assert len(json.dumps(fallback.asked[-1])) < 8000
    assert "temperature" not in fallback.asked[-1]
    model.will(*[DOWN] * 3)
    chat.answer("allow")
    assert chat.run.answer.text == "Paid"
    assert [request.path for request in api.requests] == ["/orders/7", "/pay"]
    assert chat.run.steps.filter(kind=Step.Kind.MODEL, status="done").count() == 3


def test_a_check_does_not_fall_back(client, owner, model, fallback):
    model.will(*[DOWN] * 3)
    chat = Chat.own(client, publish(owner))
    chat.post()
    Run.objects.update(replies={})
    work()
    assert chat.run.status == "failed"
    assert not fallback.requests


def test_an_admin_names_the_fallback_once_there_are_two_models(client, admin, model):
    assert "Fallback model" not in client.get("/settings/models").text
    spare = Connection.objects.get().add_model("spare")
    assert "Fallback model" in client.get("/settings/models").text
    for posted, status, chosen in [(spare.pk, 200, spare), (999, 400, spare), ("", 200, None)]:
        assert client.post("/settings/models/fallback", {"fallback": posted}).status_code == status
        assert Model.objects.fallback() == chosen
