"""Each published GPT as an MCP server over streamable HTTP, with no session."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.request import split_domain_port, validate_host
from ninja import Router
from ninja.decorators import decorate_view
from pydantic import BaseModel

from builder.gpts import searchable
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.knowledge import identity, titles
from builder.knowledge.quotations import Quotation
from builder.knowledge.ranking.relevance import Relevance
from runs.api import completion_runs, overrides, run_control
from runs.api.auth import ApiCaller, ApiRequest
from runs.api.bodies.completions import NewCompletion, RequestMessage
from runs.api.errors import ApiError
from runs.api.objects.completions import answer_text, check_succeeded, cited_sources
from runs.api.schemas import Json
from runs.engine.errors import LimitExceeded
from runs.tools.base import define_tool

# The newest comes first.
PROTOCOL_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26")
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602

router = Router()


class Rpc(BaseModel):
    id: int | str | None = None
    method: str = ""
    params: Json | None = None

    def result(self, result: Json) -> Json:
        return {"jsonrpc": "2.0", "id": self.id, "result": result}

    def error(self, code: int, message: str) -> Json:
        return {"jsonrpc": "2.0", "id": self.id, "error": {"code": code, "message": message}}


def _refuse_other_sites(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Checks Origin before the key. MCP requires that of every server, against DNS rebinding."""

    @wraps(view)
    def checked(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        origin = request.headers.get("Origin")
        if origin is None or _is_valid_origin(origin):
            return view(request, **kwargs)
        message = "A web page may use MCP only from localhost or from the host of GPTSMITH_URL."
        error = {"code": INVALID_REQUEST, "message": message}
        return JsonResponse({"jsonrpc": "2.0", "error": error}, status=403)

    return checked


def _is_valid_origin(origin: str) -> bool:
    scheme, _separator, host = origin.lower().partition("://")
    if scheme not in ("http", "https"):
        # A desktop program or a browser's extension. Any site can send "null", which has no host.
        return bool(host)
    # The request's own Host proves nothing: after a rebinding it agrees with Origin.
    name, _port = split_domain_port(host)
    return validate_host(name, [*settings.ALLOWED_HOSTS, ".localhost"])


@router.post("/mcp/{model}")
@decorate_view(_refuse_other_sites)
def mcp(request: ApiRequest, model: str, body: Rpc) -> Json | HttpResponse:
    caller = request.auth
    gpt = caller.find_model(model)
    spec = overrides.published_spec(gpt)
    if body.id is None or not body.method:
        # A notification, or a client's reply.
        return HttpResponse(status=202)
    params = body.params or {}
    tools = _tool_objects(spec, caller.can_edit(gpt))
    match body.method:
        case "initialize":
            return body.result(_initialize(gpt, spec, params))
        case "ping":
            return body.result({})
        case "tools/list":
            return body.result({"tools": list(tools.values())})
        case "tools/call":
            tool = tools.get(str(params.get("name")))
            if not tool:
                return body.error(INVALID_PARAMS, "There is no such tool.")
            return body.result(_call_tool(caller, gpt, spec, tool, params.get("arguments")))
    return body.error(METHOD_NOT_FOUND, "Method not found")


def _initialize(gpt: GPT, spec: Spec, params: Json) -> Json:
    version = params.get("protocolVersion")
    if version not in PROTOCOL_VERSIONS:
        version = PROTOCOL_VERSIONS[0]
    return {
        "protocolVersion": version,
        "capabilities": {"tools": {}},
        "serverInfo": {"name": spec.name or gpt.pk, "version": gpt.updated_at.isoformat()},
    }


def _tool_objects(spec: Spec, can_edit: bool) -> dict[str, Json]:
    """The server's tools by name. Each takes one text."""
    ask = define_tool("ask", f"Ask {spec.name}. {spec.description}".strip(), question=(str, ""))
    definitions = [ask]
    if can_edit or spec.open_files:
        description = f"Search the files of {spec.name}."
        definitions.append(define_tool("search", description, query=(str, "")))
    return {
        definition.name: {
            "name": definition.name,
            "description": definition.description,
            "inputSchema": definition.parameters,
            "annotations": {"readOnlyHint": definition.name == "search"},
        }
        for definition in definitions
    }


def _call_tool(caller: ApiCaller, gpt: GPT, spec: Spec, tool: Json, arguments: object) -> Json:
    try:
        text = _text_argument(tool, arguments)
        if tool["name"] == "ask":
            output = _ask(caller, gpt, text)
        else:
            output = _search(caller, gpt, spec, text)
    except (ApiError, LimitExceeded) as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}
    return {"content": [{"type": "text", "text": output}]}


def _text_argument(tool: Json, arguments: object) -> str:
    [parameter] = tool["inputSchema"]["required"]
    if isinstance(arguments, dict):
        text = arguments.get(parameter)
        if isinstance(text, str) and text.strip():
            return text
    raise ApiError(f"Give '{parameter}', as text.")


def _ask(caller: ApiCaller, gpt: GPT, question: str) -> str:
    body = NewCompletion(model=gpt.pk, messages=[RequestMessage(role="user", content=question)])
    transcript = completion_runs.start(caller, body).follower.wait()
    check_succeeded(transcript)
    if transcript.pending_calls:
        function = transcript.pending_calls[0].function_for_client
        run_control.delete_with_conversation(transcript.run)
        call = f"{function['name']} {function['arguments']}"
        raise ApiError(f"It needs {call}, which MCP cannot give.")
    references = [
        f"[{source.number}] {_with_page(source.url or source.name, source.page)}"
        for source in cited_sources(transcript)
    ]
    return "\n\n".join([answer_text(transcript), *references])


def _search(caller: ApiCaller, gpt: GPT, spec: Spec, query: str) -> str:
    hits = searchable.hits(spec, gpt.owner_id, caller.asker, query)
    if all(hit.relevance == Relevance.UNRELATED for hit in hits):
        return "Nothing relevant was found."
    results = []
    if not hits[0].is_relevant:
        results.append("Nothing relevant was found. These only came nearest.")
    trails = titles.trails((hit.document, hit.passage) for hit in hits)
    for hit, trail in zip(hits, trails, strict=True):
        address = identity.public_address(hit.document)
        place = filter(None, [_with_page(hit.document.name, hit.passage.page), address, trail])
        results.append(f"{', '.join(place)}:\n{Quotation([hit.passage, *hit.others]).text()}")
    return "\n\n".join(results)


def _with_page(name: str, page: int | None) -> str:
    return f"{name}, page {page}" if page else name
