import io
import re
import zipfile

import pytest

from builder.gpts import diff
from builder.gpts.models import GPT
from builder.gpts.transfer import duplicator
from builder.gpts.transfer.importer import import_gpt
from tests.support.factories import Chat, publish, tool_results
from tests.support.servers import call, say

FORM = {
    "function-name": "greet",
    "function-text": "Hello, $who.",
    "rows-TOTAL_FORMS": 1,
    "rows-INITIAL_FORMS": 0,
    "rows-0-name": "who",
    "rows-0-type": "string",
    "rows-0-sample": "Ada",
}


def test_the_new_kind_works_from_the_editor_to_a_run(client, owner, model, tmp_path):
    gpt = publish(owner)
    new = f"/gpts/{gpt.pk}/functions/new?kind=reply"
    assert new in client.get(f"/gpts/{gpt.pk}/functions/new").text
    assert 'name="function-text"' in client.get(new).text
    assert "Hello, Ada." in client.post(new, FORM | {"action": "test"}).text
    assert "Fixed reply" in client.post(new, FORM).text

    added = GPT.objects.get(pk=gpt.pk).spec
    saved = f"/gpts/{gpt.pk}/functions/{added.functions[0].id}"
    fingerprint = re.search(r'name="fingerprint" value="(\w+)"', client.get(saved).text)[1]
    client.post(saved, FORM | {"function-text": "Hi, $who.", "fingerprint": fingerprint})
    gpt = GPT.objects.get(pk=gpt.pk)
    [(_label, lines)] = diff.changes(added, gpt.spec)
    assert ("+", "Text: Hi, $who.") in lines
    assert duplicator.duplicate(gpt, owner).spec.functions[0].text == "Hi, $who."

    exported = client.get(f"/gpts/{gpt.pk}/export").getvalue()
    assert b"kind: reply" in zipfile.ZipFile(io.BytesIO(exported)).read("gpt.yaml")
    (tmp_path / "copy.gpt").write_bytes(exported)
    imported, _notes = import_gpt(tmp_path / "copy.gpt", owner)
    imported.publish()
    model.will(call("greet", who="Ada"), say("Done"))
    Chat.own(client, imported).ask()
    assert tool_results(model) == ["Hi, Ada."]


def test_a_key_in_the_new_kinds_own_field_is_not_copied(owner):
    reply = {"kind": "reply", "name": "greet", "text": "Use sk-abcd1234efgh5678ijkl"}
    copy = duplicator.duplicate(publish(owner, functions=[reply]), owner)
    assert "sk-abcd" not in copy.spec.functions[0].text


def test_the_new_kinds_parameters_are_completed(owner):
    [reply] = publish(owner, functions=[{"kind": "reply", "name": "a", "text": ""}]).spec.functions
    assert reply.parameters == {"type": "object", "properties": {}}


def test_the_new_kinds_parameters_are_checked(owner):
    wrong = {"kind": "reply", "name": "a", "text": "", "parameters": {"type": "objekt"}}
    with pytest.raises(ValueError, match="objekt"):
        publish(owner, functions=[wrong])
