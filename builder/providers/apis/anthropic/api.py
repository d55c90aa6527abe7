"""Anthropic's Messages API, as a connection speaks it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from functools import cache
from importlib import import_module

from builder.providers.accumulator import StreamAccumulator
from builder.providers.apis.anthropic import request as requests
from builder.providers.apis.anthropic.reader import MessagesReader
from builder.providers.apis.base import ModelApi, ModelRequest, ModelServerAddress
from builder.providers.types import Prompt


class AnthropicApi(ModelApi):
    """Its SDK takes seconds to import, so only a process that calls it does that."""

    label = "Anthropic Messages"
    path = "/messages"
    reader_class = MessagesReader
    quirks = requests.QUIRKS

    async def prepare(self) -> None:
        if not _import_sdk.cache_info().currsize:
            await asyncio.to_thread(_import_sdk)

    def build_request(self, model: str, prompt: Prompt) -> ModelRequest:
        from builder.providers.apis.anthropic import sdk

        return requests.build(model, prompt, sdk.output_format)

    def reader(self, accumulator: StreamAccumulator, prompt: Prompt) -> MessagesReader:
        blank_stops = [stop for stop in requests.stop_sequences(prompt.settings) if stop.isspace()]
        return MessagesReader(accumulator, prompt.tools, blank_stops)

    def send(
        self, server: ModelServerAddress, request: ModelRequest
    ) -> AbstractAsyncContextManager[AsyncIterator[bytes]]:
        from builder.providers.apis.anthropic import sdk

        return sdk.send(server, request)

    async def list_models(self, server: ModelServerAddress) -> dict[str, int | None]:
        from builder.providers.apis.anthropic import sdk

        return await sdk.list_models(server)


@cache
def _import_sdk() -> None:
    import_module("builder.providers.apis.anthropic.sdk")
