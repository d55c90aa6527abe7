"""Gives calls ids that any server takes. Those of another server may be long, odd or repeated."""

import re
from collections import defaultdict, deque
from itertools import count

from builder.providers.types import ChatMessage

# Anthropic allows these characters, and Chat Completions this length.
PLAIN_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


def with_plain_ids(messages: list[ChatMessage], keep_own: bool = False) -> list[ChatMessage]:
    """The messages, with a plain and distinct id on each call and on its result.

    With `keep_own`, the model's own ids stay as they are: some servers read them.
    """
    given = {call["id"] for message in messages for call in message.get("tool_calls", [])}
    new_ids = (f"call_{number}" for number in count(1) if f"call_{number}" not in given)
    used: set[str] = set()
    unanswered: defaultdict[str, deque[str]] = defaultdict(deque)
    changed = []
    for message in messages:
        if "tool_calls" in message:
            is_kept = keep_own and "model" in message
            unanswered.clear()
            calls = []
            for call in message["tool_calls"]:
                id = call["id"]
                if not is_kept and (id in used or not PLAIN_ID.fullmatch(id)):
                    id = next(new_ids)
                used.add(id)
                unanswered[call["id"]].append(id)
                calls.append(call | {"id": id})
            message = message | {"tool_calls": calls}
        elif message["role"] == "tool" and unanswered[message["tool_call_id"]]:
            message = message | {"tool_call_id": unanswered[message["tool_call_id"]].popleft()}
        changed.append(message)
    return changed
