"""What the accumulator's listener is given."""

from builder.providers.accumulator import StreamAccumulator
from builder.providers.deltas import Reset, TextDelta, ToolArgumentsDelta


def test_neighbouring_pieces_of_a_kind_reach_the_listener_as_one_delta():
    deltas = []
    accumulator = StreamAccumulator(0, deltas.append)
    accumulator.add_text("One ")
    accumulator.add_text("moment.")
    call = accumulator.start_call()
    accumulator.add_to_call(call, name="f", arguments='{"a"')
    accumulator.add_to_call(call, arguments=": 1}")
    accumulator.flush()
    assert deltas == [Reset(), TextDelta("One moment."), ToolArgumentsDelta("f", '{"a": 1}')]
