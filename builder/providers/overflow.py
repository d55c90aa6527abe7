"""Tells when a server has refused a prompt for its length, and reads the limit that it names."""

import re
from dataclasses import dataclass

# How much of a complaint is searched. One can quote the whole request.
MAX_READ_CHARACTERS = 10_000
# In each wording, # is the limit.
WORDINGS_WITH_LIMIT = (
    # OpenAI, DeepSeek, OpenRouter, vLLM, xAI, Together and llama-cpp-python.
    r"context (?:length|size|window)(?: is| of)?(?: only)? \(?#",
    r"maximum (?:prompt|model|allowed input) length (?:is|of) #",
    r"input tokens exceed the configured limit of #",
    # Anthropic.
    r"tokens > # maximum",
    r"exceed context limit: \d+ \+ \d+ > #",
    # Gemini.
    r"maximum number of tokens allowed \(?#",
    # Qwen.
    r"range of input length should be \[1, ?#",
    # Mistral.
    r"with # maximum context length",
    # Kimi.
    r"model token limit: #",
    # Cerebras.
    r"current length is \d+ while limit is #",
    # llama.cpp and LM Studio.
    r"\bn_ctx\W{1,5}#",
)
LIMITS = [
    re.compile(wording.replace("#", r"(\d{1,3}(?:,\d{3}){1,2}|\d{3,8})\b"), re.IGNORECASE)
    for wording in WORDINGS_WITH_LIMIT
]
WITHOUT_LIMIT = re.compile(
    r"(?i)context.(length|size|window).(has been )?exceed|(prompt|input) (is )?too long"
    r"|(exceed\w*|greater than|longer than)( \S+){0,4} context (length|size|window)"
    r"|reduce the length of the messages|request_too_large|too large to process"
)


@dataclass(frozen=True)
class Overflow:
    """A prompt was too long for a model."""

    # The model's context size, where the server has named it.
    limit: int | None = None


def find_overflow(body: object) -> Overflow | None:
    """The overflow that a server's error reports, if it is about one."""
    complaint = str(body)[:MAX_READ_CHARACTERS]
    for pattern in LIMITS:
        match = pattern.search(complaint)
        if match:
            return Overflow(int(match[1].replace(",", "")))
    return Overflow() if WITHOUT_LIMIT.search(complaint) else None
