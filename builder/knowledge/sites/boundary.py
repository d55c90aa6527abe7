"""Which addresses belong to a site."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import unquote, urlsplit

from builder.knowledge import formats
from builder.knowledge.sites import addresses

DOCUMENT_READERS = ("pdf", "office", "slides", "workbook", "delimited")
TEXT_SUFFIXES = (".txt", ".md")
PAGE_SUFFIXES = ".html .htm .xhtml .shtml .php .asp .aspx .jsp .cfm .cgi .do .action"
# What is never worth a request: pictures, media, programs, archives, styles and feeds.
ASSET_SUFFIXES = """
    .png .jpg .jpeg .gif .webp .avif .svg .ico .bmp .tif .tiff .mp3 .mp4 .m4a .mov .avi .webm .wav
    .ogg .zip .gz .tgz .bz2 .xz .tar .rar .7z .exe .msi .dmg .pkg .deb .rpm .apk .iso .whl .jar
    .css .woff .woff2 .ttf .otf .eot .xml .rss .atom .ics
"""


def is_document(url: str) -> bool:
    return formats.READERS.get(addresses.suffix_of(url)) in DOCUMENT_READERS


def folder_of(url: str) -> str:
    """The folder that an address names, or else that of the file that it names."""
    path = addresses.path_of(url)
    if is_document(url) or addresses.suffix_of(url) in (*PAGE_SUFFIXES.split(), *TEXT_SUFFIXES):
        path = path.rpartition("/")[0]
    return path.rstrip("/") + "/"


def matches(url: str, paths: list[str]) -> bool:
    """Whether an address has one of these paths.

    One that starts with "/" is matched from the start, and any other anywhere. "*" stands for
    anything, and letter case does not count.
    """
    parts = urlsplit(url)
    target = unquote(f"{parts.path.rstrip('/')}/")
    with_query = unquote(f"{parts.path}?{parts.query}")
    for path in paths:
        pattern = unquote(path).lower().replace("[", "[[]").replace("?", "[?]")
        if not pattern.startswith("/"):
            patterns = [f"*{pattern}*"]
        elif pattern.endswith(("/", "*")) or "[?]" in pattern:
            patterns = [f"{pattern}*"]
        else:
            # "/news" is not the start of "/newsletter".
            patterns = [f"{pattern}/*", f"{pattern}.*"]
        for each in patterns:
            if fnmatchcase(target.lower(), each) or fnmatchcase(with_query.lower(), each):
                return True
    return False


@dataclass(frozen=True)
class Boundary:
    """The part of a site that is read."""

    # Where the site answered, after any redirect to "www." or "https".
    origin: str
    folder: str
    include: list[str]
    exclude: list[str]

    def is_on_site(self, url: str) -> bool:
        return addresses.is_same_site(url, self.origin)

    def on_origin(self, url: str) -> str:
        """An address of the site, spelt so that it needs no redirect."""
        return self.origin + url.removeprefix(addresses.origin_of(url))

    def has(self, url: str, paths: list[str]) -> bool:
        """Whether an address has one of these paths, from the site's top or from its folder."""
        in_folder = [self.folder + path[1:] for path in paths if path.startswith("/")]
        return matches(url, paths + in_folder)

    def may_visit(self, url: str) -> bool:
        """Whether an address is fetched, if only for its links. Documents may lie anywhere."""
        if not self.is_on_site(url) or self.has(url, self.exclude):
            return False
        if addresses.suffix_of(url) in ASSET_SUFFIXES.split():
            return False
        return self.holds(url) or is_document(url)

    def holds(self, url: str) -> bool:
        """Whether an address's path is in the folder, or is one of those to read."""
        return f"{addresses.path_of(url)}/".startswith(self.folder) or self.has(url, self.include)

    def keeps(self, url: str) -> bool:
        """Whether the text at an address that is visited goes into the collection."""
        return not self.include or is_document(url) or self.has(url, self.include)
