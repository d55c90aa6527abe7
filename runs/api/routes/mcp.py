"""Each published GPT as an MCP server over streamable HTTP, with no session."""

from django.http import HttpResponse
from ninja import Router
from pydantic import BaseModel

from builder.gpts import editions
from builder.gpts.spec import Spec
from builder.knowledge.search import search
from builder.knowledge.stores import documents_in
from runs.api import run_control
from runs.api.auth import ApiCaller, ApiRequest
from runs.api.errors import ApiError
from runs.api.routes import completions
from runs.api.schemas import Json
from runs.engine.errors import LimitExceeded
from runs.tools.base import define_tool

VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26")
UNKNOWN_METHOD, INVALID_PARAMS = -32601, -32602

router = Router()


class Rpc(BaseModel):
    id: int | str | None = None
    method: str = ""
    params: Json | None = None


@router.post("/mcp/{model}")
def mcp(request: ApiRequest, model: str, body: Rpc) -> Json | HttpResponse:
    caller, params = request.auth, body.params or {}
    spec = run_control.spec_of(gpt := caller.model(model))
    if body.id is None or not body.method:
        return HttpResponse(status=202)
    tools, reply = _tools(spec, caller.edits(gpt)), {"jsonrpc": "2.0", "id": body.id}
    match body.method:
        case "initialize":
            wanted = params.get("protocolVersion")
            result: Json = {
                "protocolVersion": wanted if wanted in VERSIONS else VERSIONS[0],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": spec.name or model, "version": gpt.updated_at.isoformat()},
            }
        case "ping":
            result = {}
        case "tools/list":
            result = {"tools": list(tools.values())}
        case "tools/call" if (name := str(params.get("name"))) in tools:
            [parameter] = tools[name]["inputSchema"]["required"]
            given = params.get("arguments")
            text = given.get(parameter) if isinstance(given, dict) else None
            try:
                if not (isinstance(text, str) and text.strip()):
                    raise ApiError(f"Give '{parameter}', as text.")
                said = (
                    _ask(caller, model, text)
                    if name == "ask"
                    else _search(spec, gpt.owner_id, text)
                )
                result = {"content": [{"type": "text", "text": said}]}
            except (ApiError, LimitExceeded) as error:
                result = {"content": [{"type": "text", "text": str(error)}], "isError": True}
        case "tools/call":
            return reply | {"error": {"code": INVALID_PARAMS, "message": "There is no such tool."}}
        case _:
            return reply | {"error": {"code": UNKNOWN_METHOD, "message": "Method not found"}}
    return reply | {"result": result}


def _tools(spec: Spec, edits: bool) -> dict[str, Json]:
    tool_definitions = [
        define_tool("ask", f"Ask {spec.name}. {spec.description}".strip(), question=(str, ""))
    ]
    if edits or spec.open_files:
        tool_definitions.append(
            define_tool("search", f"Search the files of {spec.name}.", query=(str, ""))
        )
    return {
        o.name: {"name": o.name, "description": o.description, "inputSchema": o.parameters}
        | {"annotations": {"readOnlyHint": o.name == "search"}}
        for o in tool_definitions
    }


def _ask(caller: ApiCaller, model: str, question: str) -> str:
    message = completions.RequestMessage(role="user", content=question)
    body = completions.NewCompletion(model=model, messages=[message])
    seen = completions.begin(caller, body)[0].wait()
    if calls := completions.calls_of(seen):
        run_control.forget(seen.run, wipe=False)
        function = calls[0]["function"]
        raise ApiError(
            f"It needs {function['name']} {function['arguments']}, which MCP cannot give."
        )
    sources = [
        f"[{s['number']}] {_place(s['url'] or s['name'], s['page'])}"
        for s in completions.sources_of(seen)
    ]
    return "\n\n".join([completions.text_of(seen), *sources])


def _search(spec: Spec, owner_id: int, query: str) -> str:
    own = editions.in_use(spec.knowledge, owner_id)
    hits = search([*own, *documents_in(spec.stores, [owner_id])], query)
    found = (f"{_place(h.document.name, h.passage.page)}:\n{h.passage.text}" for h in hits)
    return "\n\n".join(found) or "Nothing was found."


def _place(name: str, page: int | None) -> str:
    return f"{name}, page {page}" if page else name
