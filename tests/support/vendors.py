"""Model servers that hold each request to one vendor's documented rules before they answer it.

A request that breaks a rule gets that vendor's 400, and its complaint is added to `refusals`.
"""

import json
from itertools import pairwise

from tests.support.servers import ModelServer, Reply, stream


class BrokenRule(Exception):
    pass


def require(condition, complaint):
    if not condition:
        raise BrokenRule(complaint)


class StrictServer(ModelServer):
    """A scripted server whose `check` sees each request first. `taken` has those that passed."""

    path = "/v1/chat/completions"
    api = "chat"

    def __init__(self):
        super().__init__()
        self.refusals = []
        self.taken = []
        self.routes[self.path] = self.checked_reply

    def checked_reply(self, request):
        try:
            self.check(request.json, request.headers)
        except BrokenRule as broken:
            self.refusals.append(str(broken))
            error = {"type": "invalid_request_error", "message": str(broken)}
            return Reply({"type": "error", "error": error}, 400)
        self.taken.append(request.json)
        return self.next_reply(request)

    def check(self, body, headers):
        """The rules of Chat Completions itself."""
        known = {"role", "content", "tool_calls", "tool_call_id"}
        known |= {"reasoning", "reasoning_content", "reasoning_details"}
        unanswered = []
        for message in body["messages"]:
            require(set(message) <= known, f"Unknown parameter: {set(message) - known}")
            if message["role"] == "tool":
                require(message["tool_call_id"] in unanswered, "A tool message has no call.")
                require(isinstance(message["content"], str), "Images are only allowed for 'user'.")
                unanswered.remove(message["tool_call_id"])
                continue
            require(not unanswered, "'tool_calls' must be followed by tool messages.")
            unanswered = [call["id"] for call in message.get("tool_calls", [])]
            require(all(len(id) <= 40 for id in unanswered), "The id is too long.")
        require(not unanswered, "'tool_calls' must be followed by tool messages.")


class DeepSeekServer(StrictServer):
    """https://api-docs.deepseek.com/guides/thinking_mode"""

    def check(self, body, headers):
        super().check(body, headers)
        for message in body["messages"]:
            if body.get("tools") and message["role"] == "assistant":
                require(
                    message.get("reasoning_content"),
                    "The `reasoning_content` in the thinking mode must be passed back to the API.",
                )
            for call in message.get("tool_calls", []):
                require("extra_content" not in call, "Unknown field: extra_content")


class GeminiServer(StrictServer):
    """https://ai.google.dev/gemini-api/docs/thought-signatures"""

    signatures = ("signed", "skip_thought_signature_validator")

    def check(self, body, headers):
        super().check(body, headers)
        for message in reversed(body["messages"]):
            if message["role"] == "user":
                break
            for call in message.get("tool_calls", [])[:1]:
                signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
                require(signature, "Function call is missing a thought_signature in its parts.")
                require(signature in self.signatures, "Corrupted thought signature.")


class ResponsesServer(StrictServer):
    """https://platform.openai.com/docs/guides/reasoning"""

    path = "/v1/responses"
    api = "responses"

    def __init__(self):
        super().__init__()
        self.sealed = set()

    def check(self, body, headers):
        items = body["input"]
        fields = {
            "message": {"type", "role", "content", "phase"},
            "reasoning": {"type", "id", "summary", "encrypted_content"},
            "function_call": {"type", "call_id", "name", "arguments"},
            "function_call_output": {"type", "call_id", "output"},
        }
        for item, following in pairwise([*items, {}]):
            kind = item.get("type")
            require(kind, "Cannot determine type of 'item'")
            require(set(item) <= fields[kind], f"Unknown parameter in {kind}: {set(item)}")
            require(len(item.get("call_id", "")) <= 64, "The call_id is too long.")
            if kind == "reasoning":
                require(
                    item["encrypted_content"] in self.sealed,
                    "The encrypted content could not be verified.",
                )
                require(
                    following.get("type") == "function_call" or following["role"] == "assistant",
                    "A reasoning item was provided without its required following item.",
                )
        calls = [item["call_id"] for item in items if item.get("type") == "function_call"]
        outputs = [item["call_id"] for item in items if item.get("type") == "function_call_output"]
        require(len(set(calls)) == len(calls), "Duplicate call_id.")
        require(sorted(calls) == sorted(outputs), "No tool output found for a function call.")

    def reply(self, thought, text="", call=None):
        """A reply that thinks, and then answers or makes one call: a name and its arguments."""
        sealed = f"sealed:{thought}"
        self.sealed.add(sealed)
        items = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": sealed}]
        if call:
            name, arguments = call
            item = {"call_id": "call_0", "name": name, "arguments": json.dumps(arguments)}
            items.append({"type": "function_call", **item})
        else:
            items.append({"type": "message", "content": [{"type": "output_text", "text": text}]})
        response = {"output": items, "usage": {"input_tokens": 9, "output_tokens": 4}}
        return stream(
            {"type": "response.reasoning_summary_text.delta", "delta": thought},
            {"type": "response.completed", "response": response},
            done=False,
        )
