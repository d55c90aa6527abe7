"""What a GPT is made of, and the pages where it is built. Nothing here imports `runs`."""

import os
from importlib.util import find_spec

# ONNX Runtime and Hugging Face's client report to their makers, unless these are set before import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# Without onnxruntime the built-in models run on numpy, a thread to a core. Threads of OpenBLAS
# beside those would spin while they wait for each other, and take many times as long.
if not find_spec("onnxruntime"):
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
