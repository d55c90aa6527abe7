"""The options that an API call sets for one run."""

from typing import Any

from pydantic import BaseModel


class RunOptions(BaseModel):
    """What an API call asks of one run, beyond its spec. It is stored in `Run.stored_options`."""

    # These two hold for all the model calls of the run together.
    max_prompt_tokens: int | None = None
    max_completion_tokens: int | None = None
    # How many of the branch's newest messages the model is sent.
    last_messages: int | None = None
    # Whether the run fails, rather than sum up or drop earlier messages that do not fit.
    keeps_history: bool = False
    # As in Chat Completions. One that forces a call does so once, or the run could never end.
    tool_choice: str | dict[str, Any] | None = None
    # The position of the first step that these options are for. A later request can resume a run.
    since: int = 0
    # How often the client has given outputs. It runs that loop, so the GPT's limit is raised.
    rounds: int = 0
    # In place of the conversation's system messages, which a client may change as it goes.
    system: list[str] | None = None
    # Whether the answer is streamed to a client, which cannot take text back.
    streamed: bool = False
