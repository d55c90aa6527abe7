"""The prefixes of the API's ids: what a conversation's says of it, and those made from a step's."""

from enum import Enum

from builder.lib.ids import new_id


class ConversationType(Enum):
    """Which API object a `Conversation` row stands for. The value is the prefix of its id."""

    # The Assistants API's thread.
    THREAD = "thread_"
    # The Responses API's conversation.
    CONVERSATION = "conv_"
    # Responses that follow one another, or a chat completion. A client cannot address it.
    CHAIN = "chain_"

    def new_id(self) -> str:
        return new_id(self.value)

    def matches(self, conversation_id: str) -> bool:
        return conversation_id.startswith(self.value)


class StepId(Enum):
    """The objects that one step is shown as. Their ids are the step's, under another prefix."""

    STEP = "step_"
    MESSAGE = "msg_"
    CALL = "call_"
    # The Responses API's items for a call and for its output.
    CALL_ITEM = "fc_"
    OUTPUT_ITEM = "fco_"

    def from_step(self, step_id: str) -> str:
        return step_id.replace("step_", self.value)

    def to_step(self, object_id: str) -> str:
        return object_id.replace(self.value, "step_")

    def matches(self, object_id: str) -> bool:
        return object_id.startswith(self.value)
