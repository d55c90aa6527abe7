"""OpenAI's Assistants, Responses and Chat Completions APIs, and MCP, on top of the engine.

A route in `routes` parses one of the `bodies`, stages its files through `inputs`, and starts a run
through `thread_runs`, `response_runs` or `completion_runs`. The run is read back as a `Transcript`,
which `objects` turns into a reply, or which `streaming` follows while `events` writes its changes.
"""
