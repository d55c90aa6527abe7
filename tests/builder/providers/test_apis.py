"""The table of model APIs, and what an API without an SDK is given."""

import pytest
from django.apps import apps
from django.core.exceptions import ImproperlyConfigured

from builder.lib import event_loop
from builder.providers import client
from builder.providers.apis import plain_http
from builder.providers.apis.base import ModelServerAddress
from builder.providers.errors import HttpError, ModelError
from tests.support.servers import Reply


def test_the_environment_must_name_an_api_in_the_table(settings):
    settings.ENVIRONMENT_API = "other"
    with pytest.raises(
        ImproperlyConfigured, match="GPTSMITH_MODEL_API must be one of chat, responses"
    ):
        apps.get_app_config("providers").ready()


def test_a_connection_whose_api_is_gone_says_so_and_sends_nothing(api):
    with pytest.raises(ModelError, match="“gone” is not known"):
        event_loop.submit(client.list_models(client.Endpoint(api.url, "key", "gone"))).result()
    assert not api.requests


def test_plain_http_streams_a_reply(api):
    async def post():
        server = ModelServerAddress(api.url)
        async with plain_http.post(server, "/talk", {"a": 1}, {"X-Key": "k"}) as blocks:
            return b"".join([block async for block in blocks])

    api.routes["/talk"] = Reply((b"one ", b"two"))
    assert event_loop.submit(post()).result() == b"one two"
    assert api.requests[0].json == {"a": 1}
    assert api.requests[0].headers["x-key"] == "k"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply({"error": "busy"}, 529, {"Retry-After": "3"}), (529, {"error": "busy"}, "3")),
        (Reply(b"Moved", 307, {"Location": "/elsewhere"}), (307, "Moved", "")),
    ],
)
def test_plain_http_raises_an_error_status_and_follows_no_redirect(api, reply, expected):
    api.routes["/models"] = reply
    with pytest.raises(HttpError) as caught:
        event_loop.submit(plain_http.get_json(ModelServerAddress(api.url), "/models")).result()
    assert (caught.value.status, caught.value.body, caught.value.retry_after) == expected
    assert len(api.requests) == 1
