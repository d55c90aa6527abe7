"""A server's /rerank. OpenAI has no such route, so servers differ a little in how they offer it.

Jina, Cohere, Voyage, SiliconFlow, vLLM, llama.cpp and Xinference all take `model`, `query` and
`documents`. Voyage refuses anything more, so more is sent only to a server that shows its need.
"""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from builder.providers.apis import plain_http
from builder.providers.apis.base import ModelServerAddress
from builder.providers.errors import HttpError
from builder.providers.overflow import find_overflow

# Qwen reranks under another base URL than it chats.
QWEN_BASE = "/compatible-mode/v1"
QWEN_RERANK_PATH = "/compatible-api/v1/reranks"
MAX_CUTS = 2
# A shorter text is not the one that a server found too long.
MIN_CUT_CHARACTERS = 200


async def scores(
    server: ModelServerAddress, model: str, query: str, texts: list[str]
) -> dict[int, float]:
    """The scores that the server gives, by the positions of their texts."""
    # vLLM and llama.cpp refuse a text that is too long for the model, where others cut it.
    for _cut in range(MAX_CUTS):
        try:
            return await _scores_as_they_are(server, model, query, texts)
        except HttpError as error:
            if not find_overflow(error.body):
                raise
        texts = [text[: max(len(text) * 2 // 3, MIN_CUT_CHARACTERS)] for text in texts]
    return await _scores_as_they_are(server, model, query, texts)


async def _scores_as_they_are(
    server: ModelServerAddress, model: str, query: str, texts: list[str]
) -> dict[int, float]:
    path = "/rerank"
    if server.base_url.rstrip("/").endswith(QWEN_BASE):
        server, path = _without(QWEN_BASE, server), QWEN_RERANK_PATH
    body: dict[str, Any] = {"model": model, "query": query, "documents": texts}
    try:
        found = await _post(server, path, body)
    except HttpError as error:
        # Text Embeddings Inference has its own field, and no /v1 before this route.
        tei_body = {"query": query, "texts": texts, "truncate": True}
        if error.status == 422 and "texts" in str(error.body):
            return await _post(server, path, tei_body)
        root = _without("/v1", server)
        if error.status == 404 and not error.body and root != server:
            with suppress(HttpError, ValueError):
                return await _post(root, path, tei_body)
        raise
    if 0 < len(found) < len(texts):
        return await _post(server, path, body | {"top_n": len(texts)})
    return found


async def _post(server: ModelServerAddress, path: str, body: dict[str, Any]) -> dict[int, float]:
    headers = {"Authorization": f"Bearer {server.key}"} if server.key else {}
    async with plain_http.post(server, path, body, headers) as blocks:
        reply = json.loads(b"".join([block async for block in blocks]))
    rows = reply
    if isinstance(reply, dict):
        rows = reply["results"] if "results" in reply else reply["data"]
    return {int(row["index"]): float(row.get("relevance_score", row.get("score"))) for row in rows}


def _without(ending: str, server: ModelServerAddress) -> ModelServerAddress:
    return replace(server, base_url=server.base_url.rstrip("/").removesuffix(ending))
