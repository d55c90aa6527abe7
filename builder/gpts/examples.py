"""The gallery of example GPTs.

Beside an example's gpt.yaml, LANGUAGE.yaml has the fields that differ in that language.
"""

from pathlib import Path

from django.conf import settings
from django.utils.translation import get_language

from builder.accounts.models import User
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.gpts.transfer import bundle, importer, manifest

FOLDER = Path(settings.ASSETS_DIR) / "examples"


def gallery() -> dict[str, Spec]:
    """The examples' specs in the current language, by the names of their folders."""
    specs = {}
    for path in sorted(FOLDER.glob(f"*/{bundle.MANIFEST}")):
        specs[path.parent.name] = manifest.read(path, _translation(path.parent))[0]
    return specs


def add(name: str, owner: User) -> GPT:
    """Gives the owner a published copy of an example."""
    folder = FOLDER / name
    gpt, _notes = importer.import_gpt(folder, owner, changes=_translation(folder))
    gpt.publish()
    return gpt


def _translation(folder: Path) -> Path | None:
    path = folder / f"{get_language()}.yaml"
    return path if path.exists() else None
