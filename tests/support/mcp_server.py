"""An MCP server that says exactly what a test gives it, over streamable HTTP."""

from tests.support.servers import Api, Reply

WHO = {"name": "who", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}


class Site(Api):
    """A server that has nothing but its `routes`."""

    def answer(self, request):
        if request.path.partition("?")[0] in self.routes:
            return super().answer(request)
        self.requests.append(request)
        return Reply(b"Not found", 404)


class McpStandIn(Site):
    """Lists `tools`, and answers each call with `result`. `calls` has their arguments."""

    def __init__(self, path="/mcp"):
        super().__init__()
        self.address = self.url + path
        self.routes[path or "/"] = self.serve_mcp
        self.tools = [WHO]
        self.result = {"content": [{"type": "text", "text": "OK"}]}
        self.calls = []

    def serve_mcp(self, request):
        if request.method != "POST":
            return Reply(b"", 405)
        message = request.json
        if "id" not in message:
            return Reply(b"", 202)
        match message["method"]:
            case "initialize":
                about = {"name": "Shop", "version": "1"}
                result = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": about}
                outcome = {"result": result}
            case "tools/list":
                outcome = {"result": {"tools": self.tools}}
            case "tools/call":
                self.calls.append(message["params"].get("arguments"))
                outcome = {"result": self.result_for(request)}
            case _:
                outcome = {"error": {"code": -32601, "message": "Method not found"}}
        return Reply({"jsonrpc": "2.0", "id": message["id"]} | outcome)

    def result_for(self, request):
        return self.result
