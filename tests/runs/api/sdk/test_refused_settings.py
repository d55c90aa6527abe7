import openai
import pytest

from tests.support.servers import Reply


def test_a_caller_is_told_which_setting_the_model_refused(ai, gpt, model):
    refusal = {"message": "Only the default (1) value is supported.", "param": "temperature"}
    model.will(Reply({"error": refusal}, 400))
    messages = [{"role": "user", "content": "Hello"}]
    with pytest.raises(openai.APIStatusError, match=r"not accept Temperature.*Only the default"):
        ai.chat.completions.create(model=gpt, messages=messages, temperature=0.2)
