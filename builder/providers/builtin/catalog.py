"""The models that GPTsmith can download and run by itself."""

from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

CONTEXT_SIZE = 8192


@dataclass(frozen=True)
class CatalogEntry:
    """A model that can be downloaded from the hub."""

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
            name="SmolLM2-1.7B",
            repo="HuggingFaceTB/SmolLM2-1.7B-Instruct",
            files=("config.json", "tokenizer.json", "model.safetensors"),
            gigabytes=3.4,
            note=_(
                "English only. It is small: good for a first try, and it often gets things wrong."
            ),
        ),
        CatalogEntry(
            name="Qwen3-1.7B",
            repo="Qwen/Qwen3-1.7B-GGUF",
            files=("Qwen3-1.7B-Q8_0.gguf",),
            gigabytes=1.8,
            note=_("English and Chinese, and also small. We have not been able to try this one."),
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
    """Why a download failed, for a person to read."""
    if detail:
        return f"{PROBLEMS[problem]} ({detail})"
    return str(PROBLEMS[problem])
