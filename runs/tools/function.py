from dataclasses import asdict
from typing import Any

from builder.functions import credentials, http
from builder.functions.models import PrivateHost
from builder.functions.schema import HttpFunction
from builder.providers.turns import Offer
from runs.tools.tool import Result, Tool


def function_tool(function: HttpFunction, name: str, owner_id: int) -> Tool:
    secret = credentials.reveal(function, owner_id)
    allowed = PrivateHost.objects.allowed()

    async def run(arguments: dict[str, Any]) -> Result:
        return Result(**asdict(await http.call(function, arguments, secret, allowed)))

    # A name that had to be changed may have been all that said what the function does.
    description = function.description
    if name != function.name:
        description = f"{function.name}: {description}"
    return Tool(
        Offer(name=name, description=description, parameters=_with_items(function.parameters)),
        run,
        title=function.name,
        target=f"{function.method} {function.host}",
        asks_first=function.asks_first,
        repeatable=function.read_only,
    )


def _with_items(schema: Any) -> Any:
    """OpenAI and Gemini refuse an array schema that has no `items`."""
    if isinstance(schema, list):
        return [_with_items(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    filled = {key: _with_items(value) for key, value in schema.items()}
    kinds = schema.get("type")
    is_array = kinds == "array" or (isinstance(kinds, list) and "array" in kinds)
    return {"items": {}} | filled if is_array else filled
