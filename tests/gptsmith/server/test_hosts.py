"""A name that only the API takes gets into no address, and the public name keeps its HTTPS."""

import json

import httpx2
from django.urls import reverse

from builder.accounts.models import ApiKey, Invitation
from builder.functions import credentials
from builder.functions.kinds.http.function import HttpFunction
from tests.support.api_client import KeyClient
from tests.support.factories import publish, work
from tests.support.oauth_server import CLIENT_SECRET
from tests.support.servers import call


def test_a_sign_in_address_is_not_built_from_the_callers_host(owner, model, provider, settings):
    settings.PUBLIC_URL = ""
    me = HttpFunction(name="me", url=f"{provider.url}/me", auth=provider.auth)
    credentials.store(me, CLIENT_SECRET, owner.pk)
    gpt = publish(owner, functions=[me])
    key = KeyClient(ApiKey.objects.issue(owner))
    key.defaults["HTTP_HOST"] = "elsewhere.example"
    model.will(call("me"))
    started = key.send("responses", model=gpt.pk, input="Who am I?", background=True)
    work()
    reply = key.get(f"/v1/responses/{started.json()['id']}")
    assert reply.wsgi_request.headers["Host"] == "elsewhere.example"
    approval = json.loads(reply.json()["output"][-1]["arguments"])
    assert approval["url"].startswith("http://127.0.0.1:")


def test_an_invitation_is_not_made_for_an_unknown_host(client, admin):
    assert client.post(reverse("invite"), headers={"Host": "web"}).status_code == 400
    assert not Invitation.objects.exists()


def test_a_session_does_not_open_the_api(client, owner):
    reply = client.get("/v1/models")
    assert reply.status_code == 401
    assert not reply.cookies


def test_behind_https_only_the_public_name_is_sent_there(app):
    app.env["GPTSMITH_URL"] = "https://gpt.example.com"
    key = {"Authorization": f"Bearer {app.result_of('apikey', 'ann')}"}
    app.serve()

    def get(path, host, **headers):
        return httpx2.get(app.url + path, headers=key | {"Host": host} | headers)

    assert get("/v1/models", "web:8000").status_code == 200
    assert get("/healthz", "web:8000").status_code == 200
    assert get("/sign-in", "web:8000").status_code == 400
    for path in ("/v1/models?limit=1", "/sign-in"):
        assert get(path, "gpt.example.com").headers["Location"] == f"https://gpt.example.com{path}"
    assert get("/v1/models", "gpt.example.com", **{"X-Forwarded-Proto": "https"}).status_code == 200
