"""The template filters that find, for the sidebar, the GPT that each conversation is with."""

from dataclasses import dataclass

from django.template import Library

from builder.gpts.models import GPT
from runs.engine.models import Conversation

register = Library()


@dataclass(frozen=True)
class Face:
    """What an avatar is drawn from."""

    name: str = ""
    picture: str = ""


@register.filter
def with_faces(conversations: list[Conversation]) -> list[tuple[Conversation, Face]]:
    """One person's conversations, each with its GPT's face, in one query.

    The face is blank if the GPT is gone or no longer shared with them, and on a link's page.
    """
    faces: dict[str | None, Face] = {}
    if conversations and conversations[0].user_id and not conversations[0].visitor:
        gpts = GPT.objects.usable_by(conversations[0].user_id)
        gpts = gpts.filter(pk__in={conversation.gpt_id for conversation in conversations})
        # The whole spec, as SQLite's lookup of one key cannot tell null from "null".
        for pk, frozen in gpts.values_list("pk", "published__frozen"):
            faces[pk] = Face(frozen.get("name") or "", frozen.get("picture") or "")
    return [(each, faces.get(each.gpt_id, Face())) for each in conversations]


@register.filter
def face_of(conversation: Conversation) -> Face:
    [(_, face)] = with_faces([conversation])
    return face
