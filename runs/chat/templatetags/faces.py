"""The template filters that find, for the sidebar, the GPT that each conversation is with."""

from dataclasses import dataclass

from django.db.models.fields.json import KT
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
    if conversations and conversations[0].user_id and not conversations[0].link_id:
        gpts = GPT.objects.usable_by(conversations[0].user_id)
        gpts = gpts.filter(pk__in={conversation.gpt_id for conversation in conversations})
        rows = gpts.values_list(
            "pk", KT("published__frozen__name"), KT("published__frozen__picture")
        )
        faces = {pk: Face(name or "", picture or "") for pk, name, picture in rows}
    return [(each, faces.get(each.gpt_id, Face())) for each in conversations]


@register.filter
def face_of(conversation: Conversation) -> Face:
    [(_, face)] = with_faces([conversation])
    return face
