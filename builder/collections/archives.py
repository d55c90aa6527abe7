"""The files in a zip archive, under the names that their maker saw."""

import stat
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile

import chardet
from django.core.exceptions import ValidationError
from django.core.files import File
from django.utils.translation import gettext as _

from builder.gpts.transfer import bundle
from builder.knowledge import formats
from builder.knowledge.problems import UnreadableFile
from builder.lib import disk

# What Windows writes names in, by its language. It does not say which.
NAME_ENCODINGS = ["gb18030", "cp932", "cp950", "cp949", "cp866", "cp850"]
ENCRYPTED_FLAG = 0x1
# zipfile unpacks the other methods with no bound on memory.
METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# Starts each record of an archive's directory, all of which zipfile keeps in memory.
RECORD_MARK = b"PK\x01\x02"
# With room for folders and hidden files, and for the records inside Office's files.
MAX_RECORDS = 10 * bundle.MAX_ENTRIES
BLOCK_BYTES = 2**20
DAMAGE = (*bundle.DAMAGE, OSError, IndexError, OverflowError)


def is_archive(path: str) -> bool:
    """Whether a file is to be unpacked. Its name decides, as Office's files are zips too."""
    return path.lower().endswith(".zip")


def opened(file: "File[bytes]") -> zipfile.ZipFile:
    """Raises ValidationError if the file is no archive, or has far too many entries."""
    if sum(block.count(RECORD_MARK) for block in file.chunks()) > MAX_RECORDS:
        bundle.check_size(MAX_RECORDS, 0)
    try:
        return zipfile.ZipFile(file)
    except DAMAGE:
        raise ValidationError(_("This is not a zip file, or it is damaged.")) from None


def named_entries(archive: zipfile.ZipFile) -> list[tuple[str, zipfile.ZipInfo]]:
    """The entries that are not folders, each with its name."""
    entries = archive.infolist()
    undecoded = {entry: raw for entry in entries if (raw := _undecoded_name(entry))}
    encoding = _encoding_of(list(undecoded.values()))
    named = []
    for entry in entries:
        name = entry.filename
        if entry in undecoded:
            name = _decoded(undecoded[entry], encoding)
        # Only now, as the second byte of a Japanese or Chinese character may be a backslash.
        name = name.replace("\\", "/")
        if not name.endswith("/"):
            named.append((name, entry))
    return named


def is_locked(entry: zipfile.ZipInfo) -> bool:
    return bool(entry.flag_bits & ENCRYPTED_FLAG)


@contextmanager
def extracted(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator["File[bytes]"]:
    """One entry as a temporary file. Raises UnreadableFile or ValidationError."""
    if is_locked(entry):
        raise UnreadableFile("password")
    if entry.file_size > formats.MAX_BYTES:
        raise formats.too_large()
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise ValidationError(_("This is a link to a file, and not the file itself."))
    if entry.compress_type not in METHODS:
        raise ValidationError(_("It is packed in an unusual way. Unpack it, and add the folder."))
    with SpooledTemporaryFile(BLOCK_BYTES) as copy:
        try:
            # zipfile reads no more than the size that the entry claims.
            with archive.open(entry) as source:
                while block := source.read(BLOCK_BYTES):
                    copy.write(block)
        except DAMAGE as error:
            if disk.handle_if_full(error):
                raise
            raise UnreadableFile("damaged") from None
        file = File(copy, "entry")
        file.size = copy.tell()
        yield file


def _undecoded_name(entry: zipfile.ZipInfo) -> bytes:
    """The bytes of a name whose encoding the archive does not give. Empty for any other."""
    # Newer Pythons take `filename` from an extra field in UTF-8, if there is one.
    is_known = entry.flag_bits & bundle.UTF8_FLAG or entry.filename != entry.orig_filename
    if is_known or entry.filename.isascii():
        return b""
    return entry.filename.encode("cp437")


def _encoding_of(names: list[bytes]) -> str:
    """A guess from all the names together, since one is too short to tell by."""
    guess = chardet.detect(
        b"\n".join(name.rsplit(b".", 1)[0] for name in names),
        include_encodings=NAME_ENCODINGS,
        no_match_encoding=NAME_ENCODINGS[0],
        empty_input_encoding=NAME_ENCODINGS[0],
        compat_names=False,
    )
    return guess["encoding"] or NAME_ENCODINGS[0]


def _decoded(name: bytes, encoding: str) -> str:
    try:
        # macOS writes UTF-8 without saying so.
        return name.decode()
    except UnicodeDecodeError:
        return name.decode(encoding, "replace")
