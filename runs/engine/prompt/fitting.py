"""Fits a prompt to a model's context, by cutting long results and dropping old exchanges."""

from collections.abc import Iterator
from dataclasses import dataclass

from builder.lib import text
from builder.providers.types import (
    PICTURE_TOKENS,
    ChatMessage,
    ToolDefinition,
    estimate_tokens,
    without_pictures,
    without_reasoning,
)
from runs.engine.errors import PromptTooLong
from runs.engine.prompt.messages import Exchange
from runs.engine.prompt.repeats import Repeats

CUT_NOTE = "\n[The rest was cut to fit the context.]"
# However large the context, one result is not worth more than this.
MAX_RESULT_TOKENS = 20_000
# What is left of an earlier result, where its whole does not fit.
OLD_RESULT_TOKENS = 200
# The most of a context that is kept free for the reply.
MAX_REPLY_TOKENS = 8192


@dataclass(frozen=True)
class FittedPrompt:
    messages: list[ChatMessage]
    # How many of the oldest exchanges were left out.
    dropped_count: int


def prompt_room(context_size: int) -> int:
    """How many tokens of a context a prompt may take."""
    return context_size - min(context_size // 4, MAX_REPLY_TOKENS)


def fit(
    opening: list[ChatMessage],
    exchanges: list[Exchange],
    tools: list[ToolDefinition],
    context_size: int,
    max_tokens: int | None = None,
) -> FittedPrompt:
    """The opening messages, as many earlier exchanges as fit, and the last exchange."""
    *earlier, current = exchanges
    room = min(prompt_room(context_size), max_tokens or context_size)
    room -= estimate_tokens(opening, tools)
    shortened = [_shortened(exchange) for exchange in earlier]
    short_sizes = [estimate_tokens(messages) for messages in shortened]
    # A long result must not push out the whole conversation.
    kept_for_earlier = min(sum(short_sizes), room // 3)
    current_messages = _fit_current(current, room, kept_for_earlier, context_size)
    room -= estimate_tokens(current_messages) + sum(short_sizes)
    dropped_count = 0
    while room < 0:
        room += short_sizes[dropped_count]
        dropped_count += 1
    # What room is left gives the newest exchanges their whole results and their reasoning back.
    kept = []
    for position in reversed(range(dropped_count, len(earlier))):
        whole = cut_results(earlier[position], MAX_RESULT_TOKENS)
        more_tokens = estimate_tokens(whole) - short_sizes[position]
        if more_tokens <= room:
            kept.append(whole)
            room -= more_tokens
        else:
            kept.append(shortened[position])
    earlier_messages = [message for messages in reversed(kept) for message in messages]
    return FittedPrompt([*opening, *earlier_messages, *current_messages], dropped_count)


def fit_without_repeats(
    repeats: Repeats,
    opening: list[ChatMessage],
    exchanges: list[Exchange],
    tools: list[ToolDefinition],
    context_size: int,
    max_tokens: int | None,
) -> FittedPrompt:
    """As `fit`, with a reference for each passage that the fitted prompt has further up."""
    results = _results([message for exchange in exchanges for message in exchange.messages])
    while True:
        texts = iter(repeats.shorten(results))
        shortened = [_with_results(exchange, texts) for exchange in exchanges]
        fitted = fit(opening, shortened, tools, context_size, max_tokens)
        if repeats.hold(_results(fitted.messages)):
            return fitted


def cut_results(exchange: Exchange, max_tokens: int) -> list[ChatMessage]:
    """An exchange's messages, with each tool's result cut to this many tokens."""
    messages = []
    for message in exchange.messages:
        if message["role"] == "tool":
            message = message | {"content": _cut(message["content"] or "", max_tokens)}
            if max_tokens < PICTURE_TOKENS:
                message = without_pictures(message)
        messages.append(message)
    return messages


def join_within(pieces: list[str], room: int) -> str:
    """The pieces as one text, with the longest cut until it has about `room` tokens."""
    sizes = [text.tokens(piece) for piece in pieces]
    max_tokens = MAX_RESULT_TOKENS
    while max_tokens > OLD_RESULT_TOKENS and sum(min(size, max_tokens) for size in sizes) > room:
        max_tokens = max_tokens * 3 // 4
    return "".join(_cut(piece, max_tokens) for piece in pieces).strip()


def _results(messages: list[ChatMessage]) -> list[str]:
    return [message["content"] or "" for message in messages if message["role"] == "tool"]


def _with_results(exchange: Exchange, texts: Iterator[str]) -> Exchange:
    """The exchange, with the next of these texts as each of its results."""
    messages = []
    for message in exchange.messages:
        if message["role"] == "tool":
            message = message | {"content": next(texts)}
        messages.append(message)
    return Exchange(exchange.id, messages)


def _shortened(exchange: Exchange) -> list[ChatMessage]:
    """An earlier exchange at its shortest. No server needs the reasoning of a turn that is over."""
    return list(map(without_reasoning, cut_results(exchange, OLD_RESULT_TOKENS)))


def _fit_current(
    current: Exchange, room: int, kept_for_earlier: int, context_size: int
) -> list[ChatMessage]:
    """The last exchange, with its results cut ever shorter until it fits."""
    max_tokens = MAX_RESULT_TOKENS
    while True:
        if max_tokens <= OLD_RESULT_TOKENS:
            kept_for_earlier = 0
        messages = cut_results(current, max_tokens)
        if estimate_tokens(messages) <= room - kept_for_earlier:
            return messages
        if not max_tokens:
            raise PromptTooLong(context_size)
        max_tokens = max_tokens * 3 // 4


def _cut(content: str, max_tokens: int) -> str:
    if text.tokens(content) <= max_tokens:
        return content
    return text.truncate_to_tokens(content, max_tokens) + CUT_NOTE
