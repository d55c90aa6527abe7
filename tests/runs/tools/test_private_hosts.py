"""Who reaches a private host, by each way that leads to one."""

import json
import re
from urllib.parse import urlsplit

import pytest
import yaml
from django.core.exceptions import ValidationError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.test import Client
from django.test.utils import CaptureQueriesContext

from builder.accounts.models import ApiKey, User
from builder.functions import credentials
from builder.functions.kinds.http.function import HttpFunction
from builder.functions.models import PrivateHost, Services
from builder.gpts.models import GPT
from builder.gpts.transfer.importer import import_gpt
from builder.providers.models import Connection
from runs.api import inputs
from runs.api.auth import ApiCaller
from runs.api.errors import ApiError
from tests.support import sample_files
from tests.support.factories import Chat, function, publish, tool_results
from tests.support.oauth_server import CLIENT_SECRET
from tests.support.servers import Api, Reply, call, say

FOR_ADMINS = "An admin can open it to everyone under Settings → Network"
CLOSED_TO_BROWSE = "An admin can allow it under Settings → Network, and tick Browse for it"
TOOL = {"name": "order", "description": "", "parameters": {}, "read_only": True, "asks": False}


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


def allow(server, **uses):
    return PrivateHost.objects.create(entry=urlsplit(server.url).netloc, **uses)


@pytest.fixture(autouse=True)
def _nothing_from_the_environment(settings):
    settings.PRIVATE_HOSTS = []


@pytest.fixture
def boss(owner):
    return User.objects.create_user("boss", is_staff=True)


@pytest.fixture
def visit(model):
    """Has a visitor's model make one call, and gives what it was told."""

    def visit(gpt, wanted, text="Hello"):
        model.will(wanted, say("Done"))
        Chat.visit(gpt.links.create()).ask(text)
        return tool_results(model)[0]

    return visit


def browse(visit, user, url):
    return visit(publish(user, tools=["browse"]), call("browse", url=url), url)


def order(visit, user, api):
    return visit(publish(user, functions=[function(api)]), call("order", id="7"))


def test_a_host_added_in_settings_is_for_admins_until_it_is_opened(owner, boss, api, visit):
    page = signed_in(boss)
    page.post("/settings/network", {"entry": api.url})
    setting = f"/settings/network/{PrivateHost.objects.get().pk}"
    assert FOR_ADMINS in order(visit, owner, api)
    assert CLOSED_TO_BROWSE in browse(visit, boss, api.url)
    assert not api.requests
    assert order(visit, boss, api) == '{"ok": true}'

    page.post(setting, {"everyone": "on"})
    assert order(visit, owner, api) == '{"ok": true}'
    assert CLOSED_TO_BROWSE in browse(visit, owner, api.url)

    api.routes["/"] = Reply(b"Canteen menu")
    page.post(setting, {"browse": ["off", "on"]})
    assert "Canteen menu" in browse(visit, owner, api.url)
    assert PrivateHost.objects.get().everyone
    page.post(setting, {"browse": "off"})
    assert CLOSED_TO_BROWSE in browse(visit, owner, api.url)


def test_a_host_of_the_environment_is_everyones_but_closed_to_browse(owner, api, visit, settings):
    settings.PRIVATE_HOSTS = ["127.0.0.1"]
    assert CLOSED_TO_BROWSE in browse(visit, owner, api.url)
    assert not api.requests
    assert order(visit, owner, api) == '{"ok": true}'


def test_a_host_stored_by_the_first_release_is_everyones_but_closed_to_browse(owner):
    latest = MigrationExecutor(connection).loader.graph.leaf_nodes()
    try:
        old = MigrationExecutor(connection).migrate([("functions", "0001_initial")])
        old.apps.get_model("functions", "PrivateHost").objects.create(entry="crm.internal")
    finally:
        MigrationExecutor(connection).migrate(latest)
    assert PrivateHost.objects.open_to(owner.pk).hosts == ["crm.internal"]
    assert not PrivateHost.objects.open_to_browse().hosts


@pytest.mark.parametrize("change", [{"is_staff": False}, {"is_active": False}])
def test_someone_who_is_no_longer_an_admin_loses_the_host(boss, api, change):
    allow(api)
    User.objects.filter(pk=boss.pk).update(**change)
    assert not PrivateHost.objects.open_to(boss.pk).hosts


def test_a_redirect_leads_to_no_host_that_is_closed(owner, api, visit):
    with Api() as inner:
        allow(api, everyone=True, browse=True)
        allow(inner)
        api.routes["/"] = api.routes["/orders/7"] = Reply(b"", 302, {"Location": inner.url})
        assert FOR_ADMINS in order(visit, owner, api)
        assert CLOSED_TO_BROWSE in browse(visit, owner, api.url)
        assert len(api.requests) == 2
        assert not inner.requests


def test_a_run_has_the_hosts_of_the_owner_and_not_of_who_asks(owner, boss, api, model):
    allow(api)
    server = {"kind": "mcp", "url": api.url, "tools": [TOOL]}
    (gpt := publish(owner, functions=[server])).shares.create(user=boss)
    model.will(call("order"), say("Done"))
    Chat.own(signed_in(boss), gpt).ask()
    assert FOR_ADMINS in tool_results(model)[0]
    assert not api.requests


def test_a_called_gpt_has_the_hosts_of_its_own_owner(owner, boss, api, model):
    allow(api)
    (inner := publish(owner, functions=[function(api)])).shares.create(user=boss)
    outer = publish(boss, functions=[{"kind": "gpt", "name": "shop", "gpt": inner.pk}])
    model.will(call("shop", message="7"), call("order", id="7"), say("No"), say("No"))
    Chat.own(signed_in(boss), outer).ask()
    assert FOR_ADMINS in model.asked[2]["messages"][-1]["content"]
    assert not api.requests


def test_a_sign_in_server_for_admins_gets_no_request_for_a_token(client, owner, provider, settings):
    settings.ALLOWED_HOSTS = ["testserver"]
    allow(provider)
    me = HttpFunction(name="me", url="https://shop.example/me", auth=provider.auth)
    credentials.store(me, CLIENT_SECRET, owner.pk)
    away = client.get(f"/oauth/gpts/{publish(owner, functions=[me]).pk}/{me.id}").url
    state = re.search(r"state=([^&]+)", away)[1]
    assert FOR_ADMINS in client.get(f"/oauth/callback?code=1&state={state}").text
    assert not provider.requests


def http_form(url, **fields):
    named = {"function-name": "order", "function-method": "GET", "function-url": url}
    return named | {"rows-TOTAL_FORMS": 0, "rows-INITIAL_FORMS": 0} | fields


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("functions/new", lambda url: http_form(url, action="test")),
        ("functions/new?kind=openapi", lambda url: {"function-address": url, "action": "list"}),
        ("functions/new?kind=mcp", lambda url: {"function-url": url, "action": "list"}),
        ("files/web", lambda url: {"url": url}),
    ],
)
def test_the_editor_has_the_hosts_of_the_person_in_it(owner, boss, api, path, form):
    allow(api)
    for holder, editor in ((boss, owner), (owner, boss)):
        (gpt := publish(holder)).shares.create(user=editor, can_edit=True)
        page = signed_in(editor).post(f"/gpts/{gpt.pk}/{path}", form(api.url)).text
        assert (FOR_ADMINS in page) == (editor == owner)
        assert bool(api.requests) == (editor == boss)


def test_an_editor_cannot_aim_an_admins_gpt_at_a_host_for_admins(client, owner, boss, api):
    allow(api)
    gpt = publish(boss, functions=[function(api, path="/orders")])
    gpt.shares.create(user=owner, can_edit=True)
    url = f"/gpts/{gpt.pk}/functions/{gpt.spec.functions[0].id}"
    mark = re.search(r'name="fingerprint" value="(\w+)"', client.get(url).text)[1]
    assert FOR_ADMINS in client.post(url, http_form(f"{api.url}/pay", fingerprint=mark)).text
    schema = {"openapi": "3.1.0", "servers": [{"url": api.url}], "paths": {"/pay": {"get": {}}}}
    added = {"function-text": json.dumps(schema)}
    assert FOR_ADMINS in client.post(f"/gpts/{gpt.pk}/functions/new?kind=openapi", added).text

    reworded = {"function-description": "Lists orders", "fingerprint": mark}
    client.post(url, http_form(f"{api.url}/orders", **reworded))
    [saved] = GPT.objects.get().spec.functions
    assert saved.url == f"{api.url}/orders"
    assert saved.description == "Lists orders"


def save_function(client, gpt, url, **fields):
    """Saves the GPT's one function, or a first one, and publishes."""
    functions = GPT.objects.get(pk=gpt.pk).spec.functions
    path = f"/gpts/{gpt.pk}/functions/{functions[0].id if functions else 'new?kind=http'}"
    mark = re.search(r'name="fingerprint" value="(\w*)"', client.get(path).text)[1]
    assert client.post(path, http_form(url, fingerprint=mark, **fields))["HX-Trigger"]
    gpt.publish()


def test_an_editors_function_is_redirected_to_no_host_for_admins(client, owner, boss, api, visit):
    (gpt := publish(boss)).shares.create(user=owner, can_edit=True)
    with Api() as inner:
        allow(api, everyone=True)
        allow(inner)
        api.routes["/"] = Reply(b"", 302, {"Location": inner.url})
        save_function(client, gpt, api.url)
        assert FOR_ADMINS in visit(gpt, call("order"))
        save_function(client, gpt, api.url, **{"function-description": "Saved again"})
        assert FOR_ADMINS in visit(gpt, call("order"))
        assert not inner.requests

        dialog = f"/gpts/{gpt.pk}/functions/{gpt.spec.functions[0].id}"
        assert "If you save it, it can." not in client.get(dialog).text
        assert "If you save it, it can." in signed_in(boss).get(dialog).text
        save_function(signed_in(boss), gpt, api.url)
        assert "If you save it, it can." not in signed_in(boss).get(dialog).text
        visit(gpt, call("order"))
        assert len(inner.requests) == 1


def test_an_editors_function_gains_no_host_that_admins_get_later(client, owner, boss, api, visit):
    (gpt := publish(boss)).shares.create(user=owner, can_edit=True)
    save_function(client, gpt, api.url)
    allow(api)
    assert FOR_ADMINS in visit(gpt, call("order"))
    assert not api.requests


def test_an_admins_function_keeps_its_host_when_an_editor_rewords_it(
    client, owner, boss, api, visit
):
    allow(api)
    gpt = publish(boss, functions=[function(api, path="/orders")])
    gpt.shares.create(user=owner, can_edit=True)
    save_function(client, gpt, f"{api.url}/orders", **{"function-description": "Lists orders"})
    assert visit(gpt, call("order")) == '{"ok": true}'


def test_an_import_lists_tools_with_the_hosts_of_its_owner(owner, api, tmp_path):
    allow(api)
    manifest = {"format": 1, "name": "Shop", "functions": [{"kind": "mcp", "url": api.url}]}
    (tmp_path / "gpt.yaml").write_text(yaml.safe_dump(manifest))
    with pytest.raises(ValidationError, match=FOR_ADMINS):
        import_gpt(tmp_path, owner)
    assert not api.requests


def test_a_picture_comes_from_its_server_or_a_host_of_the_owners(owner, boss, api, model, visit):
    allow(api)
    Services.objects.create(image_connection=Connection.objects.get(), image_model="painter")
    api.routes["/"] = model.routes["/"] = Reply(sample_files.scan("A lamp", "PNG"))

    def draw(user, server):
        drawn = {"created": 1, "data": [{"url": server.url}]}
        model.routes["/v1/images/generations"] = Reply(drawn)
        return visit(publish(user, tools=["image"]), call("generate_image", prompt="A lamp"))

    assert FOR_ADMINS in draw(owner, api)
    assert not api.requests
    assert "sees the picture" in draw(boss, api)
    assert "sees the picture" in draw(owner, model)


def test_a_url_in_an_api_request_has_the_hosts_of_its_key(owner, boss, api):
    host = allow(api)
    api.routes["/"] = Reply(sample_files.scan("A lamp", "PNG"))

    def bring(**key):
        given = [inputs.IncomingMessage("user", "", files=[inputs.IncomingFile(url=api.url)])]
        with inputs.staged(ApiCaller(ApiKey(**key)), given):
            return len(given[0].uploads)

    with pytest.raises(ApiError, match=FOR_ADMINS):
        bring(user=owner)
    with pytest.raises(ApiError, match=CLOSED_TO_BROWSE):
        bring(user=boss, gpt=(gpt := publish(boss)).pk)
    assert not api.requests
    assert bring(user=boss) == 1
    host.browse = True
    host.save()
    assert bring(user=boss, gpt=gpt.pk) == 1


def test_a_run_reads_the_private_hosts_once_for_all_its_functions(client, owner, model, api):
    functions = [function(api, name) for name in ("one", "two", "three")]
    chat = Chat.own(client, publish(owner, functions=functions))
    model.will(say("Done"))
    with CaptureQueriesContext(connection) as queries:
        chat.ask()
    assert sum("functions_privatehost" in query["sql"] for query in queries) == 1
