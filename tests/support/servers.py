"""The stand-ins that tests start on loopback: a scripted model server and a plain web API."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    """`body` is bytes, a JSON value, or a tuple of bytes to send and events to wait for."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG_UP = Reply()


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.answer(Received(self.command, self.path, headers, body))
        if reply is HANG_UP:
            return
        parts, headers = reply.body, reply.headers
        if not isinstance(parts, bytes | tuple):
            parts = json.dumps(parts).encode()
            headers = {"Content-Type": "application/json"} | headers
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for part in parts if isinstance(parts, tuple) else [parts]:
                part.wait(60) if isinstance(part, threading.Event) else self.wfile.write(part)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *args):
        pass


class Api(ThreadingHTTPServer):
    """Answers each path from `routes`, with a Reply or a function of the request."""

    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.routes = {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, request):
        self.requests.append(request)
        reply = self.routes.get(request.path.partition("?")[0], Reply({"ok": True}))
        return reply(request) if callable(reply) else reply

    def __exit__(self, *args):
        self.shutdown()
        self.server_close()


class ModelServer(Api):
    """Answers each chat request with the next reply of its script."""

    def __init__(self):
        super().__init__()
        self.base_url = f"{self.url}/v1"
        self.script = []
        self.routes["/v1/chat/completions"] = self.next_reply
        self.routes["/v1/models"] = Reply({"data": [{"id": "scripted", "max_model_len": 32768}]})

    def will(self, *replies):
        self.script += replies

    def next_reply(self, request):
        if not self.script:
            return Reply({"error": {"message": "The script has ended."}}, 400)
        reply = self.script.pop(0)
        return reply(request) if callable(reply) else reply

    @property
    def asked(self):
        return [r.json for r in self.requests if r.path == "/v1/chat/completions"]


def stream(*chunks, done=True):
    parts = [c if isinstance(c, threading.Event) else b"data: %s\n\n" % _encoded(c) for c in chunks]
    end = [b"data: [DONE]\n\n"] if done else []
    return Reply((*parts, *end), headers={"Content-Type": "text/event-stream"})


def _encoded(chunk):
    return json.dumps(chunk, ensure_ascii=False).encode()


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def usage(prompt=100, completion=20):
    return {"choices": [], "usage": {"prompt_tokens": prompt, "completion_tokens": completion}}


def say(*pieces):
    """An answer. An Event among its pieces holds back the rest until it is set."""
    chunks = [p if isinstance(p, threading.Event) else delta(content=p) for p in pieces]
    return stream(*chunks, delta("stop"), usage())


def fragment(name=None, arguments=None, **fields):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def call(name, /, **arguments):
    return calls((name, arguments))


def calls(*wanted):
    chunks = [
        fragment(name, json.dumps(arguments), index=index, id=f"call_{index}")
        for index, (name, arguments) in enumerate(wanted)
    ]
    return stream(*chunks, delta("tool_calls"), usage())
