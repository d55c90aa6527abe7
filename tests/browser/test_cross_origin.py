"""A page of another site calls the API, and the browser enforces CORS."""

import json

from tests.support.api_client import HELLO
from tests.support.servers import Reply, say

# What OpenAI's JavaScript SDK adds to a request in a browser.
SDK_HEADERS = {
    "Accept": "application/json",
    "Content-Type": "application/json",
    "X-Stainless-Arch": "unknown",
    "X-Stainless-Lang": "js",
    "X-Stainless-OS": "Unknown",
    "X-Stainless-Package-Version": "6.49.0",
    "X-Stainless-Retry-Count": "0",
    "X-Stainless-Runtime": "browser:chrome",
    "X-Stainless-Runtime-Version": "156.0.0",
}
FETCH = """async ([url, options]) => {
    try {
        const reply = await fetch(url, options);
        const retry = reply.headers.get("x-should-retry");
        return {status: reply.status, retry, text: await reply.text()};
    } catch {
        return "blocked";
    }
}"""


def test_a_page_of_another_site_uses_the_api_with_a_key_alone(app, api, model_server, new_page):
    [gpt] = app.use(model_server).serve().publish({})
    api.routes["/"] = Reply(b"<title>Shop</title>", headers={"Content-Type": "text/html"})
    page = new_page()
    page.goto(api.url)

    def fetch(path, key=gpt.key, **options):
        headers = SDK_HEADERS | {"Authorization": f"Bearer {key}"}
        return page.evaluate(FETCH, [app.url + path, {"headers": headers, **options}])

    model_server.will(say("Welcome"))
    body = json.dumps({"model": gpt.id, "stream": True, **HELLO})
    assert "Welcome" in fetch("/v1/chat/completions", method="POST", body=body)["text"]
    refused = fetch("/v1/models", key="wrong")
    assert refused["status"] == 401
    assert refused["retry"] == "false"
    assert fetch("/v1/models", credentials="include") == "blocked"
    assert fetch("/sign-in", headers={}) == "blocked"
