"""Admission to a chat, with no request: as another channel than the page would use it."""

import pytest
from django.core.files.base import ContentFile

from builder.accounts.models import User
from builder.knowledge.models import Document
from runs.engine.errors import ConversationBusy, InvalidMessage, LimitExceeded
from runs.engine.models import Actor, Conversation, Message, Run
from runs.engine.session import ChatNotFound, ChatSession
from tests.support.factories import publish, work
from tests.support.servers import say

VISITOR = Actor(visitor="a" * 64, address="192.0.2.1")


def test_a_visitor_gets_an_answer_through_a_link(owner, model):
    model.will(say("Hello"))
    session = ChatSession.by_link(VISITOR, publish(owner).links.create().token)
    run = session.send(session.new_conversation(), "Hi")
    work()
    assert Run.objects.get(pk=run.pk).answer.text == "Hello"
    assert list(session.conversations()) == [run.conversation]


def test_a_gpt_that_is_not_shared_is_not_found(owner, model):
    stranger = Actor(user=User.objects.create_user("stranger"))
    with pytest.raises(ChatNotFound):
        ChatSession.signed_in(stranger, publish(owner).pk, Conversation.Kind.CHAT)


def test_someone_who_may_only_use_a_gpt_gets_no_preview(owner, model):
    gpt = publish(owner)
    user = Actor(user=User.objects.create_user("user"))
    gpt.shares.create(user=user.user)
    assert not ChatSession.signed_in(user, gpt.pk, Conversation.Kind.CHAT).may_edit
    with pytest.raises(ChatNotFound):
        ChatSession.signed_in(user, gpt.pk, Conversation.Kind.PREVIEW)


def test_an_empty_message_is_refused(owner, model):
    session = ChatSession.by_link(VISITOR, publish(owner).links.create().token)
    with pytest.raises(InvalidMessage):
        session.send(session.new_conversation(), "")


def test_a_message_must_wait_for_the_last_answer(owner, model):
    session = ChatSession.by_link(VISITOR, publish(owner).links.create().token)
    run = session.send(session.new_conversation(), "One")
    with pytest.raises(ConversationBusy):
        session.send(run.conversation, "Two")


def test_a_message_that_the_link_refuses_leaves_nothing_behind(owner, model):
    link = publish(owner).links.create(messages_per_minute=0, attach_megabytes=1)
    session = ChatSession.by_link(VISITOR, link.token)
    with pytest.raises(LimitExceeded, match="very quickly"):
        session.send(session.new_conversation(), "Hi", [ContentFile(b"Lamps", "a.txt")])
    assert not Message.objects.exists()
    assert not Document.objects.exists()


def test_the_create_tab_takes_no_files(owner, model):
    session = ChatSession.signed_in(Actor(user=owner), publish(owner).pk, Conversation.Kind.CREATE)
    with pytest.raises(InvalidMessage, match="under Knowledge"):
        session.send(session.new_conversation(), "Hi", [ContentFile(b"Lamps", "a.txt")])
