"""A page with nothing to list says what to do next."""

from builder.gpts.models import GPT
from tests.support.factories import Chat, publish
from tests.support.servers import say


def test_the_home_page_points_to_the_box_until_there_is_a_gpt(client, owner):
    assert "Describe your first one above" in client.get("/").text
    publish(owner)
    assert "Describe your first one above" not in client.get("/").text


def test_explore_tells_no_gpts_from_no_match(client, owner):
    assert "Publish one of your own" in client.get("/explore?q=+").text
    publish(owner)
    assert "Publish one of your own" not in client.get("/explore").text
    assert "No GPT matches your search" in client.get("/explore?q=zebra").text


def test_insights_names_the_next_step_towards_a_first_chat(client, owner):
    draft, gpt = GPT.objects.create(owner=owner), publish(owner)
    assert "Publish this GPT and share it" in client.get(f"/gpts/{draft.pk}/insights").text
    assert "Press Share in the editor" in client.get(f"/gpts/{gpt.pk}/insights").text
    link = gpt.links.create()
    assert "Send this link" in client.get(f"/gpts/{gpt.pk}/insights?link={link.pk}").text


def test_insights_counts_signed_in_chats_and_says_how_to_get_readable_ones(client, owner, model):
    model.will(say("Hi"))
    Chat.own(client, gpt := publish(owner)).ask()
    page = client.get(f"/gpts/{gpt.pk}/insights").text
    assert "No chats in the last 30 days" not in page
    assert "Share a link from the editor" in page
