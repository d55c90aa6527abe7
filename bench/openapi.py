"""Imports OpenAPI documents with `gpt import`, and checks the functions that they give.

Usage: python -m bench.openapi DATA, which holds files/expect.json. No API is called.
"""

import json
import re
import shutil
import sys
import time
from pathlib import Path

from jsonschema import Draft202012Validator

from bench import product
from builder.gpts.models import GPT

MANIFEST = """format: 1
name: API
functions: [{kind: openapi, document: document, base_url: "https://api.example"}]
"""


def timed_import(document: Path) -> tuple[GPT, float]:
    """The GPT that a document gives, and the seconds that the command took."""
    shutil.copy(document, product.scratch / "document")
    (product.scratch / "gpt.yaml").write_text(MANIFEST)
    began = time.monotonic()
    output = product.launcher.result_of("gpt", "import", product.scratch, "--owner", "bench")
    seconds = time.monotonic() - began
    return GPT.objects.get(pk=json.loads(output)["id"]), seconds


def main(files: Path) -> None:
    expected = json.loads((files / "expect.json").read_bytes())["openapi"]
    right = 0
    slowest = 0.0
    for name, wanted in expected.items():
        gpt, seconds = timed_import(files / name)
        actions = gpt.spec.functions[0].actions()
        names = {a.name for a in actions if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", a.name)}
        for action in actions:
            Draft202012Validator.check_schema(action.parameters)
        is_resolved = not any('"$ref"' in json.dumps(action.parameters) for action in actions)
        if is_resolved and len(names) == len(actions) == wanted["operations"]:
            right += 1
        slowest = max(slowest, seconds)
        print(f"{name}: {len(actions)} of {wanted['operations']} in {seconds:.1f} s")
    print(f"as expected: {right} of {len(expected)}; the slowest command took {slowest:.1f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "files")
