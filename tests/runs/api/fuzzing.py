"""Hooks for schemathesis, so that its requests get past the 404s."""

import json
import os

import schemathesis

IDS = json.loads(os.environ["FUZZ_IDS"])


@schemathesis.hook
def filter_body(context, body):
    """The server would fetch a picture's address."""
    return "://" not in repr(body)


@schemathesis.hook
def before_call(context, case, kwargs):
    for fields in (case.path_parameters, case.body) if case.method != "DELETE" else []:
        if isinstance(fields, dict):
            fields.update({name: IDS[name] for name in fields.keys() & IDS.keys()})
    if isinstance(case.body, dict) and "model" in case.body and "assistant" in case.path:
        case.body["model"] = "scripted"
