from typing import Any

from pydantic import BaseModel


class RunOptions(BaseModel):
    """What an API call asks of one run, beyond its spec."""

    # These two hold for all the model calls of the run together.
    max_prompt_tokens: int | None = None
    max_completion_tokens: int | None = None
    last_messages: int | None = None
    # As in Chat Completions. One that forces a call does so once, or the run could never end.
    tool_choice: str | dict[str, Any] | None = None
    # The position of the first step that these terms are for.
    since: int = 0
    # How often the client has given outputs. It runs that loop, so the GPT's limit is raised.
    rounds: int = 0
    # In place of the conversation's system messages, which a client may change as it goes.
    system: list[str] | None = None
    # What was streamed cannot be taken back.
    streamed: bool = False
