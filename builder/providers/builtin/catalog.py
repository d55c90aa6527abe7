"""The models that GPTsmith can download and run by itself."""

from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

CONTEXT_SIZE = 8192


@dataclass(frozen=True)
class CatalogEntry:
    name: str
    repo: str
    # One GGUF file, or the files that `convert` makes one from.
    files: tuple[str, ...]
    gigabytes: float
    note: Promise

    @property
    def path(self) -> Path:
        return Path(settings.MODELS_DIR) / f"{self.name}.gguf"


MODELS = {
    entry.name: entry
    for entry in [
        CatalogEntry(
            "SmolLM2-1.7B",
            "HuggingFaceTB/SmolLM2-1.7B-Instruct",
            ("config.json", "tokenizer.json", "model.safetensors"),
            3.4,
            _("English only. It is small: good for a first try, and it often gets things wrong."),
        ),
        CatalogEntry(
            "Qwen3-1.7B",
            "Qwen/Qwen3-1.7B-GGUF",
            ("Qwen3-1.7B-Q8_0.gguf",),
            1.8,
            _("English and Chinese, and also small. We have not been able to try this one."),
        ),
    ]
}

PROBLEMS = {
    "refused": _("The model hub refused the download."),
    "network": _("The model hub could not be reached. To use a mirror, set HF_ENDPOINT."),
    "disk": _("The model could not be saved. It needs up to 6 GB; GPTSMITH_MODELS sets where."),
    "crashed": _("The download stopped unexpectedly."),
}


def explain(problem: str, detail: str) -> str:
    return f"{PROBLEMS[problem]} ({detail})" if detail else str(PROBLEMS[problem])
