"""A copy of a GPT's draft that shares nothing with it which deleting either would remove."""

from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils.translation import gettext as _

from builder.accounts.models import User
from builder.gpts import pictures
from builder.gpts.models import GPT
from builder.gpts.spec import MAX_NAME_LENGTH
from builder.gpts.transfer import bundle, exporter, importer, packing, page_copies, unpacking
from builder.knowledge.models import Content, Document


def duplicate(gpt: GPT, owner: User, notes: list[str] | None = None) -> GPT:
    """A copy of a draft, without its secrets. Another owner's documents are still to be read.

    What its owner should know of its collections is added to `notes`.
    """
    notes = [] if notes is None else notes
    attached = _to_attach(gpt, owner)
    rest = [pk for pk in gpt.spec.stores if pk not in attached]
    scrubbed = exporter.self_contained(
        gpt.spec.model_copy(update={"stores": rest}), gpt.owner_id, owner.pk
    )
    files = [member for packed in scrubbed.collections.packed for member in packed.files]
    bundle.check_size(len(files), sum(member.document.content.size for member in files))
    source = scrubbed.spec
    name = _("Copy of %(name)s") % {"name": source.name or _("Untitled GPT")}
    spec = importer.without_stored_files(source)
    spec.name = name[:MAX_NAME_LENGTH]
    spec.functions = []
    if attached:
        spec.searching.only = gpt.spec.searching.only
    with importer.all_or_nothing(spec):
        try:
            if source.picture:
                with default_storage.open(pictures.path(source.picture)) as picture:
                    spec.picture = pictures.store(picture)
            for function in source.functions:
                copy = function.duplicated(scrubbed.stored_texts[function.id])
                spec.functions.append(importer.without_secrets(copy))
            for document in scrubbed.documents:
                for_interpreter = document.pk in source.interpreter_files
                for_queries = document.pk in source.table_files
                copied = _copy_document(document, owner)
                importer.add_knowledge(spec, copied, for_interpreter, for_queries)
        except FileNotFoundError:
            raise ValidationError(_("One of its files has been deleted. Try again.")) from None
        duplicated = GPT.objects.create(owner=owner, draft=spec.stored())
    with unpacking.all_or_nothing(duplicated, notes) as unpacker:
        # Its own sites come first, as a GPT refuses one that a collection of its has already.
        for packed in sorted(scrubbed.collections.packed, key=lambda each: not each.is_own_site):
            _copy_collection(unpacker, packed)
        with duplicated.editing() as draft:
            draft.stores += attached
    notes += unpacking.left_out_notes(scrubbed.collections.left_out)
    return duplicated


def _to_attach(gpt: GPT, owner: User) -> list[str]:
    """The ids of the collections that a duplicate shares with its source."""
    usable = packing.usable_ids(gpt.spec, owner.pk)
    return [
        collection.pk
        for collection in packing.live_collections(gpt.spec)
        if collection.pk in usable and collection.gpt_id != gpt.pk
    ]


def _copy_collection(unpacker: unpacking.Unpacker, packed: packing.PackedCollection) -> None:
    """Copies a collection that was made for the source's site, with any files added to it."""
    source = packed.collection
    owner = unpacker.gpt.owner
    collection = None
    if not packed.is_own_site:
        collection = unpacker.add_collection(source.name, source.description, is_own=True)
        for member in packed.files:
            try:
                document = _copy_document(member.document, owner)
            except FileNotFoundError:
                raise ValidationError(_("One of its files has been deleted. Try again.")) from None
            unpacking.add_member(collection, document, member.document.name, member.attributes)
    for settings in packed.sites:
        original = source.sites.filter(url=settings.url, collection__owner=owner).first()
        with transaction.atomic():
            site = unpacker.add_site(settings, collection)
            if site and original:
                page_copies.hold(site)
        if site and original:
            page_copies.copy(original, site)


def _copy_document(document: Document, owner: User) -> Document:
    """A new document. It shares the content if that is the owner's already."""
    content = document.content
    with transaction.atomic():
        if Content.objects.filter(pk=content.pk, owner=owner).exists():
            return Document.objects.create(content=content, name=document.name, url=document.url)
    with content.file.open("rb") as file:
        return importer.add_file(owner, document.name, file, content.chosen_encoding, document.url)
