"""The gallery. Beside an example's gpt.yaml, LANGUAGE.yaml has the fields that differ in it."""

from pathlib import Path

from django.conf import settings
from django.utils.translation import get_language

from builder.accounts.models import User
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.gpts.transfer import bundle, importer, manifest

FOLDER = Path(settings.ASSETS_DIR) / "examples"


def gallery() -> dict[str, Spec]:
    paths = sorted(FOLDER.glob(f"*/{bundle.MANIFEST}"))
    return {p.parent.name: manifest.read(p, _translation(p.parent))[0] for p in paths}


def add(name: str, owner: User) -> GPT:
    return importer.import_gpt(FOLDER / name, owner, changes=_translation(FOLDER / name))[0]


def _translation(folder: Path) -> Path | None:
    return path if (path := folder / f"{get_language()}.yaml").exists() else None
