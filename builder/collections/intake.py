"""Adds uploaded files to a collection, one at a time, and unpacks the zips among them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from zipfile import ZipFile, ZipInfo

from django.core.exceptions import ValidationError
from django.core.files import File
from django.utils.translation import gettext as _

from builder.accounts.models import digest
from builder.collections import archives
from builder.gpts.transfer import bundle
from builder.knowledge import formats, members
from builder.knowledge.models import Collection, Document, Member
from builder.knowledge.problems import UnreadableFile, explain
from builder.lib import text
from builder.lib.unicode_forms import normalize

# A zip in a zip is unpacked, and one inside that is not.
MAX_DEPTH = 2
SYSTEM_NAMES = {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "$recycle.bin"}
# Of hidden files and folders, and of the lock files that Office keeps beside an open file.
SYSTEM_PREFIXES = (".", "~$")
# Each of these is read well enough under any of the others.
TEXT_SUFFIXES = {".txt", ".md", ".markdown"}
REFUSALS = (UnreadableFile, ValidationError)


@dataclass(frozen=True)
class Arrival:
    """What came of one file: "added", "replaced", "unchanged", "skipped" or "failed"."""

    path: str
    outcome: str
    reason: str = ""


class Intake:
    """The files of one request. All its archives share the limits on what is unpacked."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self._seen: set[str] = set()
        self._unpacked_files = 0
        self._unpacked_bytes = 0

    def add(self, path: str, file: "File[bytes]", depth: int = 0) -> Iterator[Arrival]:
        """Adds a file, or those in it. One that is refused stops no other."""
        path = _tidied(path)
        try:
            if _is_system_file(path):
                yield Arrival(path, "skipped")
            elif not path or ".." in path.split("/"):
                raise ValidationError(_("Its path leads out of the folder."))
            elif archives.is_archive(path):
                yield from self._unpack(path, file, depth + 1)
            else:
                yield self._store(path, file)
        except REFUSALS as error:
            yield Arrival(path, "failed", reason_of(error))

    def _store(self, path: str, file: "File[bytes]") -> Arrival:
        key = members.path_key(path)
        # Otherwise the second would take the first one's place, with no word of it.
        if key in self._seen:
            raise ValidationError(_("Another file in this upload has the same path."))
        _document, outcome = members.add_file(self.collection, path, file)
        self._seen.add(key)
        return Arrival(path, outcome)

    def _unpack(self, path: str, file: "File[bytes]", depth: int) -> Iterator[Arrival]:
        if depth > MAX_DEPTH:
            raise ValidationError(_("This zip is inside two others. Add it by itself."))
        # One that lies among other files is a folder, so that its files replace none of them.
        folder = ""
        if depth > 1 or "/" in path:
            folder = path[: -len(".zip")]
        with archives.opened(file) as archive:
            named = archives.named_entries(archive)
            self._admit([entry for name, entry in named if not _is_system_file(_tidied(name))])
            for name, entry in named:
                yield from self._add_entry(_tidied(f"{folder}/{name}"), archive, entry, depth)

    def _admit(self, entries: list[ZipInfo]) -> None:
        """Raises ValidationError if an archive with these entries is refused as a whole."""
        if not entries:
            raise ValidationError(_("The zip has no files in it."))
        if all(archives.is_locked(entry) for entry in entries):
            raise ValidationError(_("The zip needs a password. Unpack it, and add the folder."))
        files = self._unpacked_files + len(entries)
        sizes = [entry.file_size for entry in entries if entry.file_size <= formats.MAX_BYTES]
        size = self._unpacked_bytes + sum(sizes)
        bundle.check_size(files, size)
        self._unpacked_files = files
        self._unpacked_bytes = size

    def _add_entry(
        self, path: str, archive: ZipFile, entry: ZipInfo, depth: int
    ) -> Iterator[Arrival]:
        if _is_system_file(path):
            yield Arrival(path, "skipped")
            return
        try:
            with archives.extracted(archive, entry) as file:
                yield from self.add(path, file, depth)
        except REFUSALS as error:
            yield Arrival(path, "failed", reason_of(error))


def replace(member: Member, file: "File[bytes]") -> Arrival:
    """Gives a file new bytes under its path. Raises UnreadableFile or ValidationError.

    The path takes the new file's suffix if that is of another kind, as a file is read by it.
    """
    chosen_name = file.name or ""
    if archives.is_archive(chosen_name):
        raise ValidationError(_("A zip cannot take the place of one file."))
    suffix = formats.checked_suffix(chosen_name, file.size)
    path = member.document.name
    suffixes = {suffix, member.document.content.suffix}
    if suffix and len(suffixes) > 1 and not suffixes <= TEXT_SUFFIXES:
        path = path[: len(path) - len(_known_suffix(path))] + suffix
    key = members.path_key(path)
    others = member.collection.members.exclude(key=member.key)
    if path == member.document.name and others.filter(key=key).exists():
        # The API lets files share a name, and another of them has the path.
        key = digest(member.document_id)
    if key != member.key:
        _move(member, key, path)
    document = Document.objects.add(member.collection.owner, path, file)
    document.name = path[-255:]
    _document, outcome = members.put(member.collection, document, key)
    return Arrival(path, outcome)


def reason_of(error: UnreadableFile | ValidationError) -> str:
    if isinstance(error, UnreadableFile):
        return explain(error.problem, error.detail)
    return error.messages[0]


def _move(member: Member, key: str, path: str) -> None:
    """Puts a file's editions under another key, for the next edition to find them there."""
    in_collection = member.collection.members
    if in_collection.filter(key=key).exists():
        raise ValidationError(_("The collection has %(name)s already.") % {"name": path})
    if member.key:
        in_collection.filter(key=member.key).update(key=key)
    else:
        in_collection.filter(pk=member.pk).update(key=key)


def _known_suffix(path: str) -> str:
    suffix = PurePosixPath(path).suffix
    return suffix if suffix.lower() in formats.READERS else ""


def _tidied(path: str) -> str:
    """A path with one slash between its names, and none at its start."""
    names = normalize("NFC", text.storable(path)).replace("\\", "/").split("/")
    return "/".join(name for name in names if name not in ("", "."))


def _is_system_file(path: str) -> bool:
    """Whether a program made the file or its folder, and the person never saw it."""
    names = [name for name in path.lower().split("/") if name != ".."]
    return any(name in SYSTEM_NAMES or name.startswith(SYSTEM_PREFIXES) for name in names)
