"""Schemas and texts from outside that would take for ever, or all the memory."""

import random
import unicodedata

import pytest

from builder.functions import arguments
from builder.knowledge.search_terms import terms
from builder.lib.unicode_forms import GRAPHEME_JOINER, normalize
from runs.architectures.values import branch_holds
from runs.engine import citations
from tests.support.factories import Chat, function, publish, tool_results
from tests.support.servers import call, say

DOUBLING = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(50)} | {"50": {}}


def about(value, **schema):
    return {"a": value}, {"properties": {"a": schema}}


@pytest.mark.parametrize(
    "case",
    [about("a", pattern="(a{9999}){99999}"), ({}, {"$ref": "#/$defs/0", "$defs": DOUBLING})],
    ids=["a pattern that unrolls", "references that double"],
)
@pytest.mark.processes
def test_an_endless_check_is_given_up_and_the_next_is_made(case):
    with pytest.raises(ValueError, match="takes too long"):
        arguments.errors_in(*case)
    assert arguments.errors_in(*about("b", pattern="^a$")) == ["a: 'b' does not match '^a$'"]
    assert arguments.prune(*about(None, type="array", uniqueItems=True)) == {}


@pytest.mark.processes
def test_a_call_that_cannot_be_checked_is_not_sent(client, owner, model, api):
    schema = {"type": "object", "patternProperties": {"^(a+)+$": {}}}
    gpt = publish(owner, functions=[function(api, path="/orders", parameters=schema)])
    model.will(call("order", **{"a" * 60 + "!": 1}), say("No"))
    assert Chat.own(client, gpt).ask().status == "done"
    assert "takes too long" in tool_results(model)[0]
    assert not api.requests


def test_a_long_run_of_combining_marks_is_sorted_in_short_pieces():
    text = "a" + "\u0315" * 200_000 + "\u0300" * 200_000
    assert max(map(len, normalize("NFKD", text).split(GRAPHEME_JOINER))) == 31
    assert branch_holds("contains", f"{text} lamp", "LAMP")
    assert "lamp" in terms(f"{text} lamp")


@pytest.mark.parametrize("form", ["NFC", "NFKC", "NFKD"])
def test_other_text_is_normalised_as_ever(form):
    text = "".join(random.Random(1).choices("ae\u0301\u0323ｶﾞ한ﬁ中कि่ ", k=5000))
    assert normalize(form, text) == unicodedata.normalize(form, text)


def test_citations_are_found_around_a_vast_fence():
    text = "It is so [1]. " + "`" * 300_000 + "a" + "`" * 299_999
    assert citations.marked_numbers(text) == {1}
