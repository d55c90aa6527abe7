import json
import os
import re
import subprocess
import sys

import httpx2
import openai
import pytest

from tests.support.processes import ROOT
from tests.support.servers import call, say

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

USER = {"role": "user", "content": "Hi"}


def post(ai, path, **body):
    return httpx2.post(f"{ai.base_url}{path}", headers=ai.auth_headers, **body)


@pytest.mark.parametrize(
    ("path", "body", "param"),
    [
        ("chat/completions", {"messages": [USER], "n": 2}, "n"),
        ("chat/completions", {"messages": [USER], "audio": {}}, "audio"),
        ("chat/completions", {"messages": [USER | {"role": "x"}]}, "messages[0].role"),
        ("chat/completions", {}, "messages"),
        ("responses", {"input": "Hi", "prompt": {"id": "p"}}, "prompt"),
        ("responses", {"input": "Hi", "reasoning": {"experimental": {}}}, "reasoning.experimental"),
        ("responses", {"input": "Hi", "tools": [{"type": "computer"}]}, "tools[0]"),
        ("responses", {"input": "Hi", "tool_choice": "required"}, "tool_choice"),
        ("assistants", {"model": "gpt-4o"}, "model"),
    ],
)
def test_what_cannot_be_honoured_is_a_400_that_names_it(ai, gpt, path, body, param):
    reply = post(ai, path, json={"model": gpt} | body)
    assert reply.status_code == 400
    assert reply.json()["error"]["param"] == param


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b"[]", 400),
        (b'{"name": "\\ud800"}', 400),
        (b"[" * 99_999, 400),
        (b" " * 2**25 + b"{}", 413),
    ],
    ids=range(5),
)
def test_a_bad_body_is_refused(ai, body, status):
    reply = post(ai, "vector_stores", content=body)
    assert reply.status_code == status
    assert reply.json()["error"]["message"]


def test_a_wrong_key_is_refused(site):
    with pytest.raises(openai.AuthenticationError):
        site.sdk("sk-wrong").models.list()


def test_a_path_that_is_not_offered_is_named(ai):
    with pytest.raises(openai.NotFoundError, match="no POST /v1/embeddings"):
        ai.embeddings.create(model="x", input="x")


def test_another_users_objects_are_not_found(site, ai, gpt, store, model):
    model.will(say("Hi"))
    response, other = ai.responses.create(model=gpt, input="Hi"), site.stranger
    thread, file = ai.beta.threads.create().id, ai.vector_stores.files.list(store).data[0].id
    stolen = {"file_search": {"vector_store_ids": [store]}}
    for attempt in (
        lambda: other.beta.assistants.update(gpt, name="Mine"),
        lambda: other.beta.assistants.create(model="scripted", tool_resources=stolen),
        lambda: other.beta.threads.messages.list(thread),
        lambda: other.beta.threads.create(messages=[USER | {"attachments": [{"file_id": file}]}]),
        lambda: other.responses.create(model=gpt, input="Hi"),
        lambda: other.responses.retrieve(response.id),
        lambda: other.conversations.retrieve(ai.conversations.create().id),
        lambda: other.files.content(file),
        lambda: other.vector_stores.create(file_ids=[file]),
        lambda: other.vector_stores.search(store, query="lamp"),
    ):
        with pytest.raises(openai.NotFoundError):
            attempt()
    assert not other.files.list().data
    assert not other.beta.assistants.list().data


def test_the_guides_examples_run(site, ai, model):
    guide = (ROOT / "docs/assistants.md").read_text()
    (site.folder / "returns.txt").write_text("You can return a lamp within 45 days.")
    model.will(call("search_knowledge", query="lamp"), say("45 days [1]"))
    model.will(call("order_status", order_id="1042"), say("In Lisbon"), say("Hello"))
    script = "".join(re.findall(r"```python\n(.*?)```", guide, re.DOTALL))
    script = script.replace("http://127.0.0.1:8000", site.url)
    env = os.environ | {"GPTSMITH_KEY": ai.api_key, "MODEL": "scripted"}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=site.folder, env=env, capture_output=True, text=True
    )
    assert done.stdout == "45 days [1]\n[1] returns.txt\nIn Lisbon\nHello\n", done.stderr


def test_schemathesis_finds_no_server_error(site, ai, gpt, store, model):
    model.routes["/v1/chat/completions"] = say("Hi")
    run = ai.beta.threads.create_and_run_poll(assistant_id=gpt, thread={"messages": [USER]})
    ids = {
        **dict.fromkeys(("model", "assistant_id"), gpt),
        "thread_id": run.thread_id,
        "run_id": run.id,
        "message_id": ai.beta.threads.messages.list(run.thread_id).data[0].id,
        "store_id": store,
        "file_id": ai.vector_stores.files.list(store).data[0].id,
        "conversation_id": ai.conversations.create().id,
        "response_id": ai.responses.create(model=gpt, input="Hi").id,
    }
    hooks = {
        "SCHEMATHESIS_HOOKS": str(ROOT / "tests/runs/api/fuzzing.py"),
        "FUZZ_IDS": json.dumps(ids),
    }
    line = [sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/v1/openapi.json"]
    line += ["-H", f"Authorization: Bearer {ai.api_key}", "-c", "not_a_server_error"]
    line += ["--phases", "fuzzing", "--seed", "1", "-n", os.environ.get("FUZZ_EXAMPLES", "3")]
    done = subprocess.run(
        line, cwd=site.folder, env=os.environ | hooks, capture_output=True, text=True
    )
    print(done.stdout[-6000:], done.stderr)
    assert done.returncode == 0
    assert "passed" in done.stdout
