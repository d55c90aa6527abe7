"""The backup of each release, and the check that all of it still opens.

Add a backup to tests/gptsmith/releases/ for a release that changes the tables or the formats, and
never replace one.

Each holds the same things, made through the product: the admin `owner`, a GPT with a file, a
picture, a check and a function with a key, a link, a conversation that cites the file and then
waits for approval, and an API key with a thread.
"""

import re

import httpx2

from tests.support.processes import ROOT
from tests.support.product import PASSWORD, Visitor
from tests.support.servers import call, say

RELEASES = sorted(ROOT.glob("tests/gptsmith/releases/*.zip"))
KEY = "sk-gs-" + "0" * 48
REVEAL = """
thread = Conversation.objects.get(kind="api").pk
print(Secret.objects.get().reveal(), Link.objects.get().path, thread)"""


def opens_whole(app, model):
    """Checks that a running product shows and can go on with everything that a backup held."""
    secret, link, thread = app.command("shell", "-c", REVEAL).stdout.splitlines()[-1].split()
    assert secret == "shop-key"
    owner = Visitor(app.url + link)
    owner.http.post("/sign-in", data={"username": "owner", "password": PASSWORD})
    owner.http.headers["X-CSRFToken"] = owner.http.cookies["gptsmith_csrf"]
    home = owner.http.get("/").text
    assert owner.http.get(re.search(r"/pictures/\w+.webp", home)[0]).content.startswith(b"RIFF")
    gpt = re.search(r"asst_\w+", home)[0]
    owner.page = re.search(r"/c/thread_\w+", home)[0]
    assert "How long?" in owner.http.get(f"/gpts/{gpt}/checks").text
    page = owner.http.get(owner.page).text
    assert "You have 45 days" in page
    assert "退货.txt" in page
    assert "Allow refund?" in page
    assert owner.http.get(re.search(r"/files/file-\w+", page)[0]).text == "order,7"

    model.will(call("search_knowledge", query="台灯"), say("Not refunded"))
    owner.run = re.findall(r"run_\w+", page)[-1]
    owner.answer("deny")
    assert "Not refunded" in owner.follow()
    results = [each["content"] for each in model.asked[-1]["messages"] if each["role"] == "tool"]
    assert "45 days" in results[0]
    assert "退货.txt:\n(Already given above" in results[-1]
    headers = {"Authorization": f"Bearer {KEY}"}
    assert "Kept" in httpx2.get(f"{app.url}/v1/threads/{thread}/messages", headers=headers).text
