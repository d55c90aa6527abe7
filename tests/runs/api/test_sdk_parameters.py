"""Every parameter of the installed SDK has been decided on, so that a new one fails here first.

A parameter is a path such as `tools[function].strict` or `truncation=disabled`. It is decided if
our request body declares it, or if it is listed below.
"""

from importlib import import_module
from typing import Annotated, Any, Literal, get_args, get_origin

import pytest
from pydantic import BaseModel
from typing_extensions import get_type_hints, is_typeddict

from runs.api.bodies import assistants, completions, items, responses, stores, threads
from tests.support.processes import ROOT

# By the path that they are under, what is a 400, as an answer without it could be wrong.
REFUSED = {
    "{}": "audio function_call functions moderation prompt reasoning.experimental",
    "include={}": "message.output_text.logprobs",
    "modalities={}": "audio",
    "messages.{}": "content[input_audio] role=function tool_calls[custom]",
    "input[{}]": """
        additional_tools apply_patch_call apply_patch_call_output clock_call clock_call_output
        compaction compaction_trigger computer_call computer_call_output configuration_update
        current_time_reminder custom_tool_call custom_tool_call_output image_generation_call
        local_shell_call local_shell_call_output mcp_approval_request mcp_approval_response
        mcp_list_tools program program_output reasoning_deadline shell_call shell_call_output
        tool_search_call tool_search_output video_metadata_call video_metadata_call_output
        video_read_call video_read_call_output
    """,
    "input[function_call_output].output[{}]": "input_audio input_file",
    "input[message].content[{}]": "input_audio input_video_reference",
    "tool_choice[{}]": """
        apply_patch computer computer_use computer_use_preview custom image_generation mcp
        programmatic_tool_calling shell
    """,
    "tools[{}]": """
        apply_patch clock computer computer_use_preview custom image_generation local_shell mcp
        namespace programmatic_tool_calling shell tool_search video_read
    """,
    "tools[code_interpreter].container[auto].network_policy[{}]": "allowlist",
}
# What clients send back of our own messages and items, which adds nothing to them.
DROPPED = {
    "messages.{}": "audio function_call",
    "input[message].{}": """
        id phase status content[output_text].annotations content[output_text].logprobs
    """,
    "input[function_call].{}": "async caller id namespace status",
    "input[function_call_output].{}": "caller id name namespace status",
    "input[reasoning].{}": "content encrypted_content id status summary",
    "input[code_interpreter_call].{}": "code container_id id outputs status",
    "input[file_search_call].{}": "id queries results status",
    "input[web_search_call].{}": "action id results status",
    "input[mcp_call].{}": "approval_request_id arguments error id name output server_label status",
}
# The SDK puts these into the URL.
NOT_IN_THE_BODY = {"include", "thread_id"}

BODIES = {
    "chat.completion_create_params.CompletionCreateParamsStreaming": completions.NewCompletion,
    "responses.response_create_params.ResponseCreateParamsStreaming": responses.NewResponse,
    "conversations.conversation_create_params.ConversationCreateParams": items.NewConversation,
    "beta.assistant_create_params.AssistantCreateParams": assistants.NewAssistant,
    "beta.assistant_update_params.AssistantUpdateParams": assistants.AssistantChange,
    "beta.thread_create_params.ThreadCreateParams": threads.NewThread,
    "beta.thread_update_params.ThreadUpdateParams": threads.ThreadChange,
    "beta.thread_create_and_run_params.ThreadCreateAndRunParamsStreaming": (
        assistants.NewThreadAndRun
    ),
    "beta.threads.message_create_params.MessageCreateParams": threads.NewMessage,
    "beta.threads.run_create_params.RunCreateParamsStreaming": assistants.NewRun,
    "beta.threads.run_submit_tool_outputs_params.RunSubmitToolOutputsParamsStreaming": (
        assistants.SubmittedOutputs
    ),
    "vector_store_create_params.VectorStoreCreateParams": stores.NewVectorStore,
    "vector_store_update_params.VectorStoreUpdateParams": stores.StoreChange,
    "vector_store_search_params.VectorStoreSearchParams": stores.StoreSearch,
    "vector_stores.file_create_params.FileCreateParams": stores.NewMember,
    "vector_stores.file_batch_create_params.FileBatchCreateParams": stores.NewBatch,
}


def alternatives(annotation):
    """The plain types and literal values that an annotation allows, alone or in a list."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return list(arguments)
    if origin is Annotated:
        return alternatives(arguments[0])
    if origin is dict:
        return [Any]
    if origin:
        return [each for argument in arguments for each in alternatives(argument)]
    return [annotation]


def fields_of(kind):
    if is_typeddict(kind):
        return get_type_hints(kind)
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return {field.alias or name: field.annotation for name, field in kind.model_fields.items()}
    return {}


def tags_of(fields):
    return [tag for tag in alternatives(fields.get("type")) if isinstance(tag, str)]


def undeclared(theirs, ours, path="", inside=()):
    """The paths in the SDK's type that ours lacks. `ours` is a list of alternatives."""
    if Any in ours:
        return
    our_objects = [fields for fields in map(fields_of, ours) if fields]
    for kind in alternatives(theirs):
        if isinstance(kind, str) and kind not in ours and str not in ours:
            yield f"{path}={kind}"
        fields = fields_of(kind)
        if not fields or kind in inside:
            continue
        for tag in tags_of(fields) or [""]:
            at = f"{path}[{tag}]" if tag else path
            matching = [each for each in our_objects if not tag or tag in tags_of(each)]
            if not matching:
                yield at
                continue
            for name, annotation in fields.items():
                declared = [
                    a for each in matching if name in each for a in alternatives(each[name])
                ]
                if not declared:
                    yield f"{at}.{name}"
                elif name != "type":
                    yield from undeclared(annotation, declared, f"{at}.{name}", (*inside, kind))


@pytest.fixture(scope="module")
def not_in_our_bodies():
    paths = set()
    for name, body in BODIES.items():
        module, _, class_name = name.rpartition(".")
        sdk_type = getattr(import_module(f"openai.types.{module}"), class_name)
        paths.update(undeclared(sdk_type, [body]))
    # Conversations take the same items as Responses.
    return {path.replace(".items", ".input", 1).lstrip(".") for path in paths}


def listed(table):
    return {path.format(name) for path, names in table.items() for name in names.split()}


def test_every_parameter_of_the_sdk_is_decided(not_in_our_bodies):
    undecided = not_in_our_bodies - listed(REFUSED) - listed(DROPPED) - NOT_IN_THE_BODY
    assert not undecided, "Honour, ignore or refuse each, and say which in docs/api.md."


def test_nothing_is_listed_that_is_taken_or_that_the_sdk_lacks(not_in_our_bodies):
    assert listed(REFUSED) | listed(DROPPED) <= not_in_our_bodies


def test_the_manual_names_each_parameter_that_has_no_effect():
    manual = (ROOT / "docs/api.md").read_text()
    for body in (completions.NewCompletion, responses.NewResponse, stores.StoreSearch):
        ignored = [name for name, field in body.model_fields.items() if field.annotation is Any]
        assert ignored
        for name in ignored:
            assert f"`{name}`" in manual or name.startswith("prompt_cache_")
