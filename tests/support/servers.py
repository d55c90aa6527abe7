"""The stand-ins that tests start on loopback: a scripted model server and a plain web API.

`model.will(call("order", id="7"), say("Shipped"))` scripts two replies. `say`, `call` and `calls`
make whole replies; `stream` makes an unusual one from `delta`, `fragment` and `usage` chunks.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# A server sees that it should stop only this often, and each test waits for that.
POLL_SECONDS = 0.01


@dataclass
class ReceivedRequest:
    """A request that a server got. The names of its headers are in lower case."""

    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    """A response for a server to send.

    `body` is bytes, a JSON value, or a tuple of bytes to send and threading.Events to wait for.
    """

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


# Closes the connection with no response at all.
HANG_UP = Reply()


class ApiHandler(BaseHTTPRequestHandler):
    """Sends whatever its server's `answer` gives for a request."""

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.answer(ReceivedRequest(self.command, self.path, headers, body))
        if reply is not HANG_UP:
            self.send_reply(reply)

    def send_reply(self, reply):
        headers = reply.headers
        if isinstance(reply.body, tuple):
            parts = reply.body
        elif isinstance(reply.body, bytes):
            parts = [reply.body]
        else:
            parts = [json.dumps(reply.body).encode()]
            headers = {"Content-Type": "application/json"} | headers
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for part in parts:
                if isinstance(part, threading.Event):
                    part.wait(60)
                else:
                    self.wfile.write(part)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *args):
        pass


def _resolve(reply, request):
    if callable(reply):
        return reply(request)
    return reply


class Api(ThreadingHTTPServer):
    """A web API that keeps the `requests` that it gets.

    `routes` has a Reply, or a function from the request to one, for a path. Any other path gets
    `{"ok": true}`.
    """

    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), ApiHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.routes = {}
        threading.Thread(target=self.serve_forever, args=(POLL_SECONDS,), daemon=True).start()

    def answer(self, request):
        self.requests.append(request)
        reply = self.routes.get(request.path.partition("?")[0], Reply({"ok": True}))
        return _resolve(reply, request)

    def __exit__(self, *args):
        self.shutdown()
        self.server_close()


class ModelServer(Api):
    """A Chat Completions server that answers each request with the next reply of its script."""

    def __init__(self):
        super().__init__()
        self.base_url = f"{self.url}/v1"
        self.script = []
        self.routes["/v1/chat/completions"] = self.next_reply
        self.routes["/v1/models"] = Reply({"data": [{"id": "scripted", "max_model_len": 32768}]})

    def will(self, *replies):
        """Adds to the script: each is a Reply, or a function from the request to one."""
        self.script += replies

    def next_reply(self, request):
        if not self.script:
            return Reply({"error": {"message": "The script has ended."}}, 400)
        return _resolve(self.script.pop(0), request)

    @property
    def asked(self):
        """The JSON body of each chat request so far."""
        return [r.json for r in self.requests if r.path == "/v1/chat/completions"]


def stream(*chunks, done=True):
    """A streamed reply, which pauses at each Event. Without `done`, it is cut off."""
    parts = []
    for chunk in chunks:
        if isinstance(chunk, threading.Event):
            parts.append(chunk)
        else:
            parts.append(f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n".encode())
    if done:
        parts.append(b"data: [DONE]\n\n")
    return Reply(tuple(parts), headers={"Content-Type": "text/event-stream"})


def delta(finish=None, **fields):
    """A chunk that adds these fields to the message, or ends it for the reason `finish`."""
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def usage(prompt=100, completion=20):
    """The chunk that counts the tokens."""
    return {"choices": [], "usage": {"prompt_tokens": prompt, "completion_tokens": completion}}


def say(*pieces):
    """A reply in words. An Event among its pieces holds back the rest until it is set."""
    chunks = [p if isinstance(p, threading.Event) else delta(content=p) for p in pieces]
    return stream(*chunks, delta("stop"), usage())


def say_json(**fields):
    """A reply that is one JSON object, as to a call that is held to a schema."""
    return say(json.dumps(fields, ensure_ascii=False))


def fragment(name=None, arguments=None, **fields):
    """A chunk with a piece of a tool call."""
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def call(name, /, **arguments):
    """A reply that calls one tool."""
    return calls((name, arguments))


def calls(*names_and_arguments):
    """A reply that calls several tools at once."""
    chunks = [
        fragment(name, json.dumps(arguments), index=index, id=f"call_{index}")
        for index, (name, arguments) in enumerate(names_and_arguments)
    ]
    return stream(*chunks, delta("tool_calls"), usage())
