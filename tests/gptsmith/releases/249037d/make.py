"""Made the files beside it, through the pages, API and commands of commit 249037d.

    cd CHECKOUT_OF_249037d && PYTHONPATH=. python PATH/make.py

It is a record of what they hold. Never replace them.
"""

import io
import json
import os
import re
import sys
import tempfile
import time
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import httpx2
from django.conf import settings
from openai import OpenAI
from PIL import Image
from tests.running import PASSWORD, App, Visitor, eventually
from tests.servers import Api, ModelServer, call, say

HERE = Path(__file__).parent
NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)
SHOP = "127.0.0.1:18249"
RETURNS = "# Returns\n\nLamps can be returned within 45 days. 台灯可在45天内退货。\n"
STOCK = {"name": "stock", "parameters": {"type": "object", "properties": {"item": {}}}}


def field(page, name):
    return re.search(rf'name="{name}" value="([^"]*)"', page)[1]


class Person(Visitor):
    def __init__(self, name, invitation):
        self.http = httpx2.Client(base_url=invitation.partition("/join/")[0], timeout=40)
        self.http.get(invitation)
        self.post(invitation, username=name, password1=PASSWORD, password2=PASSWORD)

    def post(self, path, files=None, **form):
        self.http.headers["X-CSRFToken"] = self.http.cookies["gptsmith_csrf"]
        reply = self.http.post(path, data=form, files=files)
        assert reply.status_code < 400, (path, reply.text)
        return reply

    def invite(self, name):
        page = self.post("/settings/invitations").text
        return Person(name, re.search(r"http://[\w.:]+/join/[\w-]+", page)[0])

    def ask(self, path, text, files=None):
        reply = self.post(path, files, text=text)
        self.page = reply.headers.get("HX-Push-Url")
        self.run = re.search(r"run_\w+", reply.text)[0]
        return self.follow()

    def save(self, gpt, instructions, **more):
        page = self.http.get(f"/gpts/{gpt}/edit").text
        form = {name: field(page, name) for name in ("revision", "tab")}
        form |= {"name": "Lamp shop", "description": "A help desk", "starters": "How long?"}
        form |= {"instructions": instructions, "rung": "agent", "max_steps": 8, "tools": "memory"}
        self.post(f"/gpts/{gpt}/save", **form, **more)

    def add_function(self, gpt, name):
        form = {"function-name": name, "function-method": "POST"}
        form |= {"function-url": f"http://{SHOP}/{name}"}
        form |= {"auth-kind": "bearer", "auth-secret": f"secret-of-{name}"}
        form |= {"rows-TOTAL_FORMS": 1, "rows-INITIAL_FORMS": 0}
        form |= {"rows-0-name": "order", "rows-0-type": "string"}
        assert "HX-Trigger" in self.post(f"/gpts/{gpt}/functions/new", **form).headers

    def key(self, **form):
        return re.search(r"sk-gs-\w{40,}", self.post("/settings/keys", **form).text)[0]


def build(admin):
    admin.post("/settings/network", entry=SHOP)
    admin.post("/settings/search", source="none")
    gpt = re.search(r"asst_\w+", admin.post("/gpts/new").headers["Location"])[0]
    admin.save(gpt, "First edition.", publish="now")
    admin.post(f"/gpts/{gpt}/files/upload", {"file": ("退货.md", RETURNS.encode())})
    Image.new("RGB", (8, 8), "teal").save(picture := io.BytesIO(), "PNG")
    admin.post(f"/gpts/{gpt}/picture", {"picture": ("lamp.png", picture.getvalue())})
    admin.add_function(gpt, "notify")
    admin.add_function(gpt, "refund")
    admin.post(f"/gpts/{gpt}/checks/new", ask="How long do I have?", contains="45")
    eventually(lambda: "every" not in admin.http.get(f"/gpts/{gpt}/files").text)
    admin.save(gpt, "Second edition.", publish="now")
    admin.post(f"/gpts/{gpt}/people", username="member", role="use")
    admin.post(f"/gpts/{gpt}/people", username="editor", role="edit")
    return gpt


def visit(app, model, admin, gpt):
    link = re.search(r"/s/[\w-]+", admin.post(f"/gpts/{gpt}/links").text)[0]
    visitor = Visitor(app.url + link)
    model.will(call("search_knowledge", query="lamps returned"), say("You have 45 days [1]."))
    visitor.send("Can I return a lamp?")
    assert "/sources/" in visitor.follow()
    cookie = visitor.http.cookies["gptsmith_visitor"]
    return {"link": link, "visitor_cookie": cookie, "visitor_chat": visitor.page}


def chat(model, member, gpt):
    model.will(call("remember", fact="Likes green lamps."), call("notify", order="6"))
    model.will(say("The shop has been told."))
    member.ask(f"/g/{gpt}", "Here is my receipt", {"files": ("receipt.txt", b"order,6")})
    member.answer("always")
    assert "has been told" in member.follow()
    finished = member.page
    model.will(call("refund", order="7"))
    assert "Allow refund?" in member.ask(f"/g/{gpt}", "Refund order 7")
    return {"member_chat": finished, "waiting_chat": member.page}


def use_api(app, model, admin, gpt):
    made = {"key": admin.key(name="Everything"), "gpt_key": admin.key(name="Kiosk", gpt=gpt)}
    threads = OpenAI(base_url=f"{app.url}/v1", api_key=made["gpt_key"]).beta.threads
    model.will(say("We open at nine."))
    asked = {"messages": [{"role": "user", "content": "When do you open?"}]}
    made["gpt_key_thread"] = threads.create_and_run_poll(assistant_id=gpt, thread=asked).thread_id

    client = OpenAI(base_url=f"{app.url}/v1", api_key=made["key"])
    runs = client.beta.threads.runs
    thread = client.beta.threads.create(messages=[{"role": "user", "content": "Any Wrens?"}]).id
    model.will(call("stock", item="Wren"), say("Three are left."))
    run = runs.create_and_poll(
        thread_id=thread,
        assistant_id=gpt,
        additional_instructions="Answer in one line.",
        tools=[{"type": "function", "function": STOCK}],
    )
    [wanted] = run.required_action.submit_tool_outputs.tool_calls
    outputs = [{"tool_call_id": wanted.id, "output": "3 in stock"}]
    runs.submit_tool_outputs_and_poll(run_id=run.id, thread_id=thread, tool_outputs=outputs)

    model.will(call("stock", item="Heron"))
    tools = [{"type": "function", **STOCK}]
    response = client.responses.create(
        model=gpt, input="Any Herons?", instructions="Answer in French.", tools=tools
    )
    return made | {"thread": thread, "run": run.id, "response": response.id}


def compare(model, admin, gpt):
    model.will(say("45 days"), say("45 days"))
    form = {"rungs": "single", "models": "scripted", "repeats": 2, "go": "1"}
    path = admin.post(f"/gpts/{gpt}/checks/compare", **form).headers["HX-Redirect"]
    eventually(lambda: "2 / 2" in (page := admin.http.get(path).text) and "Apply" in page)
    return {"comparison": path}


def make(app, model, shop):
    app.use(model).env.pop("GPTSMITH_PRIVATE_HOSTS")
    app.env |= {"HF_HUB_OFFLINE": "1", "GPTSMITH_MODELS": str(app.folder / "models")}
    rewound = [HERE.parent / "rewind.py", Path.cwd(), time.time() - NOON.timestamp()]
    app.program = list(map(str, [sys.executable, *rewound, shop.server_port]))
    admin = Person("admin", app.serve().setup_link)
    member = admin.invite("member")
    admin.invite("editor")
    made = {"gpt": (gpt := build(admin))}
    made |= visit(app, model, admin, gpt) | chat(model, member, gpt)
    made |= use_api(app, model, admin, gpt) | compare(model, admin, gpt)
    admin.save(gpt, "Third edition.", publish="now")
    admin.save(gpt, "Unpublished edition.")
    model.will(say("The draft answers."))
    admin.ask(f"/g/{gpt}/preview", "Is this the draft?")
    assert not model.script and [request.path for request in shop.requests] == ["/notify"]

    assert app.command("gpt", "export", gpt, HERE / "shop.gpt").returncode == 0
    assert app.command("backup", HERE / "backup.zip").returncode == 0
    app.server.terminate()
    app.server.wait()
    with zipfile.ZipFile(HERE / "data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(app.data.rglob("*")):
            archive.write(path, path.relative_to(app.data))
    (HERE / "made.json").write_text(json.dumps(made, indent=2) + os.linesep)


if __name__ == "__main__":
    settings.configure(POSTGRESQL=None)
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model, Api() as shop:
        app = App(Path(folder))
        try:
            make(app, model, shop)
        finally:
            app.close()
            print(app.log)
