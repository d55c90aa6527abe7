"""A model is saved, and called ready, only as far as a real call bears that out."""

import re

import pytest

from builder.gpts.models import GPT
from builder.providers.models import Connection, Model
from tests.support.factories import Chat, function, publish
from tests.support.servers import HANG_UP, Reply, call, say

NEW = "/settings/connections/new"
WORKS = call("get_weather", city="Lisbon")


def error(status, message):
    return Reply({"error": {"message": message}}, status)


def problems(response):
    """The text of each error, by the name of its field."""
    return dict(re.findall(r'(?s)data-problem-of="(\w+)".*?<span>(.*?)</span>', response.text))


def next_page(client, response):
    return client.get(response["HX-Redirect"]).text


@pytest.fixture
def form(model_server, admin):
    return {"base_url": model_server.base_url, "key": "sk-typed", "model": "scripted"}


@pytest.mark.parametrize(
    ("name", "reply", "field", "words"),
    [
        ("scripted", error(401, "Bad key sk-typed"), "key", "refused the API key"),
        ("scripted", error(402, "Pay"), "key", "out of credit"),
        ("Scriptd", error(404, "No such model"), "model", "Did you mean “scripted”?"),
        ("other", error(400, "Invalid model"), "model", "Invalid model"),
        ("scripted", error(503, "Overloaded"), None, "had a fault"),
        ("scripted", say(""), None, "empty"),
    ],
)
def test_a_server_that_lists_models_but_does_not_answer_is_not_saved(
    client, model_server, form, name, reply, field, words
):
    model_server.routes["/v1/chat/completions"] = reply
    response = client.post(NEW, form | {"model": name})
    assert words in response.text
    assert list(problems(response)) == ([field] if field else [])
    assert "sk-typed" not in response.text
    assert not Connection.objects.exists()


@pytest.mark.parametrize("reply", [HANG_UP, Reply(b"<h1>Not found</h1>", 404)])
def test_a_server_that_is_down_or_elsewhere_is_blamed_on_the_address(
    client, model_server, form, reply
):
    model_server.routes = {"/v1/models": reply, "/v1/chat/completions": reply}
    assert list(problems(client.post(NEW, form))) == ["base_url"]


def test_the_model_is_called_ready_only_after_it_has_answered(client, model_server, form):
    forced = next_page(client, client.post(NEW, form | {"action": "force"}))
    assert "has not answered" in forced
    assert "is ready" not in forced + client.get("/settings/models").text
    model_server.will(WORKS)
    assert "The model is ready" in next_page(client, client.post(NEW, form))


def test_a_model_that_is_refused_tools_is_saved_with_a_warning(client, model_server, form):
    model_server.will(error(400, "scripted does not support tools"), say("Sunny"))
    page = next_page(client, client.post(NEW, form))
    assert "It can chat" in page
    assert "is ready" not in page


def test_a_passed_test_spares_a_call_for_those_very_values(client, model_server, form):
    model_server.will(WORKS, error(401, "No"))
    tested = client.post(NEW, form | {"action": "test"}).text
    form["receipt"] = re.search(r'name="receipt" value="(.*?)"', tested)[1]
    assert "key" in problems(client.post(NEW, form | {"key": "sk-other"}))
    assert "The model is ready" in next_page(client, client.post(NEW, form))
    assert len(model_server.asked) == 2


def test_a_wrong_key_does_not_replace_one_that_works(client, model, form):
    page = f"/settings/connections/{Connection.objects.get().pk}"
    model.will(error(401, "No"))
    assert "key" in problems(client.post(page, form | {"model": ""}))
    assert Connection.objects.get().endpoint().key == ""
    client.post(page, {"base_url": model.base_url, "name": "Renamed"})
    assert Connection.objects.get().name == "Renamed"
    assert len(model.asked) == 1


def test_a_context_size_with_no_model_is_refused_and_not_dropped(client, model, admin):
    page = f"/settings/connections/{Connection.objects.get().pk}"
    response = client.post(page, {"base_url": model.base_url, "context_size": "9000"})
    assert "model" in problems(response)


def test_gpts_and_the_default_follow_a_corrected_name(client, admin, model):
    Model.objects.update(name="first", label="first")
    typo = Connection.objects.get().add_model("scriptd")
    typo.make_default()
    gpt, other = publish(admin, model="scriptd"), publish(admin, model="first")
    link = gpt.links.create(version=gpt.published)
    model.will(WORKS, say("Hi"))
    renamed = client.post(f"/settings/models/{typo.pk}/name", {"model": " scripted "})
    assert "The name is saved" in renamed.text
    default = Model.objects.default()
    assert (default.pk, default.label, default.context_size) == (typo.pk, "scripted", 32768)
    gpt = GPT.objects.get(pk=gpt.pk)
    assert gpt.spec.model == "scripted"
    assert not gpt.has_unpublished_changes
    assert GPT.objects.get(pk=other.pk).spec.model == "first"
    assert Chat.visit(link).ask().answer.text == "Hi"
    assert model.asked[-1]["model"] == "scripted"


def test_an_answer_that_waits_goes_on_under_the_new_name(client, admin, model, api):
    chat = Chat.own(client, publish(admin, functions=[function(api, method="POST")]))
    model.will(call("order", id="7"), WORKS, say("Done"))
    chat.ask()
    client.post(f"/settings/models/{Model.objects.get().pk}/name", {"model": "newer"})
    chat.answer("allow")
    assert chat.run.answer.text == "Done"
    assert model.asked[-1]["model"] == "newer"


@pytest.mark.parametrize("name", ["", "x" * 201, "taken", "unknown"])
def test_a_name_that_is_empty_taken_or_unknown_is_refused(client, admin, model, name):
    first = Model.objects.get()
    first.connection.add_model("taken")
    model.will(error(404, "No such model"))
    assert "model" in problems(client.post(f"/settings/models/{first.pk}/name", {"model": name}))
    assert Model.objects.first().name == "scripted"


def test_a_setting_of_a_removed_model_is_not_called_saved(client, admin):
    assert client.post("/settings/models/7/size", {"context_size": "9000"}).status_code == 404
