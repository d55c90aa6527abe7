"""Conversations and their messages, and the runs and steps that answer them."""

from runs.engine.models.attachments import Attachment
from runs.engine.models.conversations import (
    SIGNED_IN_CHAT,
    Actor,
    Conversation,
    Conversations,
    Message,
    unless_chat,
)
from runs.engine.models.runs import Run, Snapshot
from runs.engine.models.sources import DescribedFile, Piece, Source, SourcePicture, with_pieces
from runs.engine.models.steps import Step

__all__ = [
    "SIGNED_IN_CHAT",
    "Actor",
    "Attachment",
    "Conversation",
    "Conversations",
    "DescribedFile",
    "Message",
    "Piece",
    "Run",
    "Snapshot",
    "Source",
    "SourcePicture",
    "Step",
    "unless_chat",
    "with_pieces",
]
