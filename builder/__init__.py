"""What a GPT is made of, and the pages where it is built. Nothing here imports `runs`."""

import os

# ONNX Runtime and Hugging Face's client report to their makers, unless these are set before import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
