import random

import pytest

from builder.providers.accumulator import StreamAccumulator
from builder.providers.deltas import Reset, TextDelta
from builder.providers.models import Model
from tests.support.factories import Chat, publish
from tests.support.servers import say

# What the server sent; the thinking; the answer.
REPLIES = [
    ("<think>Floor is 9.</think>\n\nNo.", "Floor is 9.", "No."),
    ("\n<think>\n`a` < b\n</think>好的", "\n`a` < b\n", "好的"),
    ("Floor is 9.\n</think>\nNo.", "Floor is 9.\n", "No."),
    ("Use `x` and ```y```.</think>No.", "Use `x` and ```y```.", "No."),
    ("<think>A</think>One. <think>B</think>Two.", "AB", "One. Two."),
    ("<think></think>Hi", "", "Hi"),
    ("<think>Never closed", "Never closed", ""),
    ("Qwen writes `<think>` and `</think>`.", "", None),
    ("```xml\n<think>\n</think>\n```\nDone", "", None),
    ("To end it, write </think> and go on.", "", None),
    ('The tag is "</think>".', "", None),
    ("Floor is 9. </think> No.", "Floor is 9. ", "No."),
    ("Floor is 9.</think>", "Floor is 9.", ""),
    ("It opens with <think> and goes on.", "", None),
    ("<think>A</think>It ends with </think> too.", "A", "It ends with </think> too."),
    ("  indented, a < b, <thing> and <th", "", None),
]


def assembled(pieces, finish="stop", **options):
    """The turn, and each text that a follower had on its screen."""
    screens = [""]

    def listen(heard):
        if isinstance(heard, Reset):
            screens.append("")
        elif isinstance(heard, TextDelta):
            screens.append(screens[-1] + heard.text)

    accumulator = StreamAccumulator(10, listen, **options)
    for piece in pieces:
        accumulator.add_text(piece)
        accumulator.flush()
    accumulator.set_finish_reason(finish)
    accumulator.end()
    return accumulator.response(), screens


@pytest.mark.parametrize(("sent", "thinking", "answer"), REPLIES)
def test_thinking_is_found_however_the_text_is_cut(sent, thinking, answer):
    for seed in range(60):
        chance = random.Random(seed)
        cuts = sorted(chance.sample(range(len(sent)), chance.randrange(len(sent))))
        turn, screens = assembled(sent[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True))
        assert turn.thinking == thinking
        assert turn.text == (sent if answer is None else answer)
        assert screens[-1] == turn.text
        if "<think>" in sent:
            assert all(turn.text.startswith(screen) for screen in screens)


def test_a_model_that_starts_inside_the_tag_shows_nothing_before_it_closes():
    turn, screens = assembled(["Floor ", "is 9.", "</think>", "No."], starts_thinking=True)
    assert turn.thinking == "Floor is 9."
    assert set(screens) == {"", "No."}
    assert assembled(["Floor ", "is"], "length", starts_thinking=True)[0].text == ""
    turn = assembled(["Just ", "this."], starts_thinking=True)[0]
    assert turn.thinking == ""
    assert turn.text == "Just this."


@pytest.mark.parametrize("name", ["deepseek-r1:7b", "Qwen/QwQ-32B", "Qwen3-4B-Thinking-2507"])
def test_some_models_are_known_to_start_inside_it(name):
    assert Model(name=name).starts_thinking
    assert not Model(name="gpt-4.1-mirror1").starts_thinking


def test_a_models_habit_is_learnt_from_each_reply_and_from_its_test(admin, client, model):
    chat, learnt = Chat.own(client, publish(admin)), []
    for reply in ("Hi", "Hm</think>Hi", "Hi", "Hm</think>Hi", "<think>Hm</think>Hi", "Hi", "Hi"):
        model.will(say(reply))
        assert chat.ask().answer.text == "Hi"
        learnt.append(Model.objects.get().starts_thinking)
    assert learnt == [False, True, True, True, True, True, False]
    model.will(say("Hm</think>Hi"))
    client.post(f"/settings/models/{Model.objects.get().pk}/test")
    assert Model.objects.get().starts_thinking
