"""The files of a GPT on disk: a folder that holds gpt.yaml, or a zip of one."""

import lzma
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from builder.lib.unicode_forms import normalize

MANIFEST = "gpt.yaml"
MAX_GIGABYTES = 4
MAX_BYTES = MAX_GIGABYTES * 2**30
MAX_ENTRIES = 25_000
# The flag of a zip entry whose name is UTF-8.
UTF8_FLAG = 0x800
# What zipfile raises for an archive that it cannot read.
DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)


@contextmanager
def opened(path: Path) -> Iterator[Path]:
    """The folder that holds the manifest. An archive is unpacked for as long as the block runs."""
    if not path.exists():
        raise ValidationError(_("There is nothing at %(path)s.") % {"path": path})
    if path.is_dir() or path.name == MANIFEST:
        folder = path if path.is_dir() else path.parent
        yield _root(folder, [MANIFEST])
        return
    with TemporaryDirectory() as scratch:
        _unpack(path, Path(scratch))
        yield _root(Path(scratch), [MANIFEST, f"*/{MANIFEST}"])


def member(root: Path, name: str) -> Path:
    """A file that the manifest names."""
    try:
        path = (root / normalize("NFC", name.replace("\\", "/"))).resolve()
        is_there = path.is_file()
    except (OSError, ValueError):
        path = root
        is_there = False
    if not path.is_relative_to(root):
        raise ValidationError(_("%(name)s lies outside the GPT's folder.") % {"name": name})
    if not is_there:
        raise ValidationError(_("%(name)s is not in the GPT's folder.") % {"name": name})
    return path


def check_size(entries: int, size: int) -> None:
    if entries > MAX_ENTRIES or size > MAX_BYTES:
        message = _("The archive unpacks to over %(size)s GB or %(count)s files.")
        raise ValidationError(message % {"size": MAX_GIGABYTES, "count": f"{MAX_ENTRIES:,}"})


def check_inside(entry: zipfile.ZipInfo) -> None:
    """Refuses an entry that leads out of the archive, which zipfile would rename in silence."""
    # Windows' rules know both kinds of slash, and drives.
    path = PureWindowsPath(entry.filename)
    if path.anchor or ".." in path.parts or stat.S_ISLNK(entry.external_attr >> 16):
        raise ValidationError(_("%(name)s leads out of the archive.") % {"name": entry.filename})


def _root(folder: Path, patterns: list[str]) -> Path:
    for pattern in patterns:
        manifests = list(folder.glob(pattern))
        if len(manifests) == 1:
            return manifests[0].parent.resolve()
    raise ValidationError(_("There is no gpt.yaml in it."))


def _unpack(path: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
            check_size(len(entries), sum(entry.file_size for entry in entries))
            for entry in entries:
                entry.filename = _name(entry)
                check_inside(entry)
            archive.extractall(folder, entries)
    except OSError as error:
        message = _("The archive cannot be unpacked: %(why)s")
        raise ValidationError(message % {"why": error.strerror or error}) from None
    except DAMAGE:
        raise ValidationError(_("This is not a .gpt file, or it is damaged or locked.")) from None


def _name(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & UTF8_FLAG:
        # macOS writes UTF-8 and Chinese Windows GBK, and neither marks it.
        raw = name.encode("cp437")
        try:
            name = raw.decode()
        except UnicodeDecodeError:
            name = raw.decode("gb18030", "replace")
    return normalize("NFC", name.replace("\\", "/"))
