"""Imports OpenAPI documents with `gpt import`, and checks the functions that they give.

Usage: python -m bench.openapi DATA, which holds files/expect.json. No API is called.
"""

import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from jsonschema import Draft202012Validator

from bench import product
from bench.services import ROOT
from builder.gpts.models import GPT

MANIFEST = """format: 1
name: API
functions: [{kind: openapi, document: document, base_url: "https://api.example"}]
"""


def imported(document: Path) -> tuple[GPT, float]:
    shutil.copy(document, product.scratch / "document")
    (product.scratch / "gpt.yaml").write_text(MANIFEST)
    command = [sys.executable, f"{ROOT}/manage.py", "gpt", "import", str(product.scratch)]
    began = time.monotonic()
    output = subprocess.check_output([*command, "--owner", "bench"])
    seconds = time.monotonic() - began
    return GPT.objects.get(pk=json.loads(output.splitlines()[-1])["id"]), seconds


if __name__ == "__main__":
    files = Path(sys.argv[1]) / "files"
    expected = json.loads((files / "expect.json").read_bytes())["openapi"]
    right, slowest = 0, 0.0
    for name, wanted in expected.items():
        gpt, seconds = imported(files / name)
        actions = gpt.spec.functions[0].actions()
        names = {a.name for a in actions if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", a.name)}
        for action in actions:
            Draft202012Validator.check_schema(action.parameters)
        whole = not any('"$ref"' in json.dumps(action.parameters) for action in actions)
        right += whole and len(names) == len(actions) == wanted["operations"]
        slowest = max(slowest, seconds)
        print(f"{name}: {len(actions)} of {wanted['operations']} in {seconds:.1f} s")
    print(f"as expected: {right} of {len(expected)}; the slowest command took {slowest:.1f} s")
