"""Requests to /v1 inside the test's own process, and pieces of the bodies of requests."""

from django.test import Client

from tests.support.factories import work

HELLO = {"messages": [{"role": "user", "content": "Hello"}]}
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"type": "function", "name": "weather", "parameters": CITY}


class KeyClient(Client):
    """Django's test client, with an API key and no session."""

    def __init__(self, key):
        super().__init__(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {key}"})

    def send(self, path, **body):
        """Posts JSON to a path under /v1/."""
        return self.post(f"/v1/{path}", body, content_type="application/json")

    def run(self, gpt, **more):
        """Starts a run on a new thread and executes it. The reply shows it as still queued."""
        reply = self.send("threads/runs", assistant_id=gpt.pk, thread=HELLO, **more)
        work()
        return reply


def output_for(response, output):
    """The Responses item that answers the function call at the end of a response."""
    return {
        "type": "function_call_output",
        "call_id": response.output[-1].call_id,
        "output": output,
    }
