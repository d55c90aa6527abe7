from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File

from builder.accounts.models import User
from builder.gpts import bundle, cleanup, manifest, pictures
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.ids import new_id
from builder.knowledge.models import Document
from builder.knowledge.problems import Unreadable, explain

EXAMPLES = Path(settings.ASSETS_DIR) / "examples"


def examples() -> dict[str, Spec]:
    return {p.parent.name: manifest.read(p) for p in sorted(EXAMPLES.glob(f"*/{bundle.MANIFEST}"))}


def import_gpt(path: Path, owner: User) -> GPT:
    """Makes a draft from a folder or a .gpt file. Its documents are still to be read."""
    with bundle.opened(path) as root:
        spec = manifest.read(bundle.member(root, bundle.MANIFEST))
        files = list(dict.fromkeys(bundle.member(root, name) for name in spec.knowledge))
        if spec.picture:
            with bundle.member(root, spec.picture).open("rb") as picture:
                spec.picture = pictures.store(picture)
        for function in spec.functions:
            # A file must not be able to name a secret that its importer has stored.
            function.id, function.secret = new_id("fn_"), ""
        spec.knowledge = []
        try:
            for file in files:
                spec.knowledge.append(_add(file, owner).pk)
        except ValidationError:
            cleanup.discard({spec.picture, *spec.knowledge})
            raise
    return GPT.objects.create(owner=owner, draft=spec.model_dump())


def _add(path: Path, owner: User) -> Document:
    try:
        with path.open("rb") as file:
            return Document.objects.add(owner, path.name, File(file))
    except Unreadable as error:
        raise ValidationError(f"{path.name}: {explain(error.problem, error.detail)}") from None
