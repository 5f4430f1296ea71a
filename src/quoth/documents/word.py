"""The text of a DOCX file: paragraphs and tables in order, then notes, headers and footers."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from fnmatch import fnmatch
from typing import Any

from lxml import etree

from quoth.documents.document import MAX_FILE_BYTES
from quoth.errors import InputError
from quoth.files import check_size

_PARTS = ("document*", "footnotes", "endnotes", "header*", "footer*")
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Text that a tracked change took away, a second copy of each text box, and tab stop definitions.
_UNSEEN = {"del", "moveFrom", "Fallback", "pPr"}


def parse_docx(content: bytes, source: str) -> str:
    # python-docx leaves out tracked insertions, content controls, text boxes and footnotes.
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            parts = [
                part
                for pattern in _PARTS
                for part in archive.infolist()
                if fnmatch(part.filename, f"word/{pattern}.xml")
            ]
            check_size(
                sum(part.file_size for part in parts), MAX_FILE_BYTES, f"{source}, unpacked,"
            )
            roots = [etree.fromstring(archive.read(part), parser) for part in parts]
    except (zipfile.BadZipFile, etree.XMLSyntaxError, zlib.error, RuntimeError) as error:
        raise InputError(f"{source} is damaged or not a DOCX file. Save it again") from error
    if not roots:
        raise InputError(f"{source} is an archive, but not a DOCX file. Unpack it or save as PDF")
    return "".join(piece for root in roots for piece in _text(root)).strip()


def _text(parent: Any) -> Iterator[str]:
    for element in parent.iterchildren(etree.Element):
        name = etree.QName(element).localname
        if name == "t":
            yield element.text or ""
        elif name in _CHARACTERS:
            yield _CHARACTERS[name]
        elif name == "tc":
            yield " ".join("".join(_text(element)).split()) + " | "
        elif name == "tr":
            yield "".join(_text(element)).removesuffix(" | ") + "\n\n"
        elif name not in _UNSEEN:
            yield from _text(element)
            if name == "p":
                yield "\n\n"
