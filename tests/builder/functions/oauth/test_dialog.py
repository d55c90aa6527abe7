"""Connecting a hosted MCP server in the editor."""

import httpx2
import pytest
import yaml
from django.core.exceptions import ValidationError

from builder.accounts.models import User
from builder.functions.models import PrivateHost
from builder.gpts.models import GPT
from builder.gpts.transfer.importer import import_gpt, still_needed
from tests.support.factories import browser_of, publish
from tests.support.function_form import FunctionDialog, form
from tests.support.oauth_server import way_back, way_out
from tests.support.servers import Reply


@pytest.fixture
def gpt(owner):
    return publish(owner)


@pytest.fixture
def dialog(client, gpt, hosted):
    """The dialog of a new MCP server, with the hosted one's address typed in."""
    dialog = FunctionDialog(client, gpt, "mcp")
    dialog.values["function-url"] = hosted.address
    return dialog


def sign_in(dialog, button="sign_in", changes=None):
    """Presses a button that leads to a sign-in, and gives the address at which that ends."""
    response = dialog.post({"action": button, "auth-kind": "oauth"} | (changes or {}))
    assert "HX-Redirect" in response, response.text
    return dialog.client.get(way_back(dialog.client, response["HX-Redirect"])).url


def saved():
    [server] = GPT.objects.get().spec.functions
    return server


@pytest.mark.parametrize("button", ["list", ""])
def test_a_server_that_asks_for_a_sign_in_has_oauth_chosen(dialog, button):
    assert "asks you to sign in" in dialog.press(button)
    assert dialog.values["auth-kind"] == ["oauth"]
    assert not GPT.objects.get().spec.functions


def test_a_server_that_wants_a_key_is_not_offered_a_sign_in(dialog, hosted):
    hosted.routes = {"/mcp": Reply(b"", 401)}
    assert "refused the credentials" in dialog.press("list")


def test_the_builder_comes_back_to_the_list_of_tools(client, gpt, dialog):
    assert 'hx-trigger="click, load"' in client.get(sign_in(dialog)).text
    dialog = FunctionDialog(client, gpt)
    assert 'hx-trigger="click, load"' in dialog.page
    assert "1 tool" in dialog.press("list")
    dialog.save()
    assert [tool.name for tool in saved().tools] == ["who"]
    assert 'hx-trigger="click, load"' not in FunctionDialog(client, gpt).page


def test_listing_refreshes_a_token_that_is_refused(client, gpt, dialog, issuer):
    sign_in(dialog)
    issuer.access.clear()
    assert "1 tool" in FunctionDialog(client, gpt).press("list")


def test_without_registration_the_form_asks_for_a_client_and_shows_the_callback(dialog, issuer):
    issuer.add_client("shop", "s3cret")
    page = dialog.press("sign_in", {"auth-kind": "oauth"})
    assert "needs a client ID" in page
    assert "http://testserver/oauth/callback" in page
    assert 'oauth-settings" open' in page
    sign_in(dialog, changes={"auth-client_id": "shop", "auth-secret": "s3cret"})
    assert len(issuer.access) == 1


def test_a_typed_secret_must_be_entered_again_for_another_server(client, gpt, dialog, issuer):
    issuer.add_client("shop", "s3cret")
    sign_in(dialog, changes={"auth-client_id": "shop", "auth-secret": "s3cret"})
    moved = FunctionDialog(client, gpt).post({"function-url": saved().url + "/other"})
    assert "enter the secret again" in moved.text


def test_a_button_registers_again_when_the_error_never_reaches_us(client, gpt, dialog, issuer):
    sign_in(dialog)
    dialog = FunctionDialog(client, gpt)
    dialog.press("list")
    dialog.save()
    issuer.clients.clear()
    assert httpx2.get(way_out(client, f"/oauth/gpts/{gpt.pk}/{saved().id}")).status_code == 400
    dialog = FunctionDialog(client, gpt)
    assert "Register again" in dialog.page
    assert sign_in(dialog, "register") == f"/gpts/{gpt.pk}/edit"
    assert [tool.name for tool in saved().tools] == ["who"]


def test_the_scope_is_shown_and_can_be_changed(client, gpt, dialog, issuer):
    sign_in(dialog)
    dialog = FunctionDialog(client, gpt)
    assert "Scope: orders" in dialog.page
    issuer.resource = None
    sign_in(dialog, changes={"auth-scope": "orders refunds", "auth-omit_resource": "on"})
    assert list(issuer.access.values())[-1]["scopes"] == {"orders", "refunds"}


def test_a_new_scope_keeps_the_tools_that_cannot_be_listed_until_the_sign_in(client, gpt, dialog):
    sign_in(dialog)
    for changes in ({}, {"auth-scope": "orders refunds"}):
        dialog = FunctionDialog(client, gpt)
        dialog.press("list")
        sign_in(dialog, changes=changes)
        assert [tool.name for tool in saved().tools] == ["who"]


def test_an_editor_cannot_have_a_host_for_admins_asked_for_its_sign_in(
    admin, gpt, hosted, settings
):
    settings.PRIVATE_HOSTS = []
    PrivateHost.objects.create(entry=hosted.url.removeprefix("http://"))
    editor = User.objects.create_user("editor")
    gpt.shares.create(user=editor, can_edit=True)
    dialog = FunctionDialog(browser_of(editor), gpt, "mcp")
    assert "only admins" in dialog.post({"function-url": hosted.address, "auth-kind": "oauth"}).text
    assert not hosted.requests


def test_typed_addresses_need_no_discovery(dialog, hosted, issuer):
    issuer.add_client("shop", None, "none")
    typed = {"auth-client_id": "shop", "auth-authorization_url": f"{issuer.url}/authorize"}
    assert "Token URL" in dialog.post({"auth-kind": "oauth"} | typed).text
    sign_in(dialog, changes={"auth-token_url": f"{issuer.url}/token"})
    assert len(issuer.access) == 1
    assert not hosted.requests


def test_other_kinds_still_need_their_addresses(client, gpt):
    response = client.post(f"/gpts/{gpt.pk}/functions/new", form() | {"auth-kind": "oauth"})
    assert "Token URL" in response.text


def imported(folder, owner, **entry):
    entry["auth"] = {"kind": "oauth"}
    manifest = {"format": 1, "name": "Shop", "functions": [entry]}
    (folder / "gpt.yaml").write_text(yaml.safe_dump(manifest))
    return import_gpt(folder, owner)[0]


def test_gpt_yaml_leaves_out_the_addresses_of_an_mcp_server_alone(tmp_path, owner, hosted):
    gpt = imported(tmp_path, owner, kind="mcp", url=hosted.address)
    assert gpt.spec.functions[0].auth.is_discovered
    assert not still_needed(gpt)
    with pytest.raises(ValidationError, match="OAuth needs"):
        imported(tmp_path, owner, name="order", url=hosted.address)
