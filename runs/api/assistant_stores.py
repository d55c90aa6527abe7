"""An assistant's vector stores, which are the collections that are attached to its GPT.

The spec alone has them, with one exception. OpenAI lets an assistant keep stores while it has no
file_search tool. They must not answer then, so they wait in `GPT.extra` for the tool.
"""

from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.knowledge.models import Collection
from runs.api import extras, resources
from runs.api.auth import ApiCaller
from runs.api.bodies.assistants import AssistantChange
from runs.api.bodies.tools import search_tool_as_sent
from runs.api.errors import ApiError
from runs.api.extras import ToolResources
from runs.api.schemas import Json


def search_tool(gpt: GPT, spec: Spec) -> Json | None:
    """The assistant's file_search tool: the one that it was sent, or one for its knowledge."""
    sent = extras.of_gpt(gpt).get("search")
    if sent:
        return sent
    if spec.knowledge or spec.stores:
        return {"type": "file_search"}
    return None


def tool_resources(gpt: GPT, spec: Spec) -> ToolResources:
    """The assistant's `tool_resources`."""
    shown = extras.of_gpt(gpt).get("resources", {}).copy()
    if search_tool(gpt, spec) and (spec.stores or "file_search" in shown):
        shown["file_search"] = {"vector_store_ids": list(spec.stores)}
    return shown


def change(caller: ApiCaller, gpt: GPT, published: Spec, body: AssistantChange) -> list[str]:
    """Stores a request's search tool and resources in `GPT.extra`. Returns the stores to attach."""
    extra = extras.of_gpt(gpt)
    before = tool_resources(gpt, published)
    after = resources.merge(caller, before, body.tool_resources, known=resources.store_ids(before))
    ids = list(dict.fromkeys(resources.store_ids(after)))
    added = [pk for pk in ids if pk not in resources.store_ids(before)]
    _check_owner_may_use(gpt, added, body)
    if body.has("tools"):
        sent = search_tool_as_sent(body.tools)
        were_attached_in_editor = published.stores and not extra.get("search")
        if ids and were_attached_in_editor and not sent:
            advice = "Keep file_search, or remove them from 'tool_resources' too."
            raise ApiError(f"This GPT has collections. {advice}", "tools")
        extra["search"] = sent
        searches = bool(sent)
    else:
        searches = bool(search_tool(gpt, published))
        if published.stores and not ids:
            # Taking its stores away does not take the tool away.
            extra["search"] = search_tool(gpt, published)
    if searches and "file_search" in after:
        after["file_search"] = {"vector_store_ids": []}
    extra["resources"] = after
    return ids if searches else []


def _check_owner_may_use(gpt: GPT, ids: list[str], body: AssistantChange) -> None:
    """Refuses a store that would never answer. One that this request made is shared with them."""
    search = body.tool_resources.file_search
    if not (ids and search):
        return
    usable = Collection.objects.usable_by(gpt.owner_id).values("pk")
    for store in Collection.objects.filter(pk__in=ids).exclude(pk__in=usable):
        if store.pk in search.vector_store_ids:
            message = f"The owner of this GPT may not use the vector store '{store.pk}'."
            raise ApiError(f"{message} Have it shared with them first.", "vector_store_ids", status=403)
        store.set_role(gpt.owner, "use")
