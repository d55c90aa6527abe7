"""Reads server-sent events, the form in which most model APIs stream."""

from collections.abc import AsyncIterator

DATA_FIELD = b"data:"
# The data of the event with which OpenAI's APIs end a stream.
DONE = b"[DONE]"


async def event_data(blocks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """The data of each server-sent event, or the whole body where it is no such stream."""
    unfinished_line = b""
    plain_lines = []
    is_stream = False
    async for block in blocks:
        # Lines are split as bytes: as text, they would also break at a U+2028 inside the JSON.
        *lines, unfinished_line = (unfinished_line + block).split(b"\n")
        for line in lines:
            if line.startswith(DATA_FIELD):
                is_stream = True
                data = line.removeprefix(DATA_FIELD).strip()
                if data:
                    yield data
            elif not is_stream and not line.startswith(b":"):
                plain_lines.append(line)
    if unfinished_line.strip().endswith(DONE):
        yield DONE
    elif not is_stream and not unfinished_line.startswith(DATA_FIELD):
        body = b"".join(plain_lines) + unfinished_line
        if body:
            yield body
