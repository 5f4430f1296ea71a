"""Choosing a parser for a file."""

from pathlib import PurePath

from quoth.documents.document import Document
from quoth.errors import InputError
from quoth.files import decode

_HTML = (".html", ".htm", ".xhtml")
SUFFIXES = (".txt", ".text", ".md", ".markdown", ".rst", ".pdf", ".docx", *_HTML)


def parse(content: bytes, source: str) -> Document:
    """Go by the content as well as the name, since standard input has none."""
    suffix = PurePath(source).suffix.lower()
    if suffix == ".pdf" or content.startswith(b"%PDF-"):
        from quoth.documents.pdf import parse_pdf

        return parse_pdf(content, source)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{source} is encrypted or in an old Office format. Save it as DOCX with no password"
        )
    if suffix == ".docx" or content.startswith(b"PK\x03\x04"):
        from quoth.documents.word import parse_docx

        return Document(parse_docx(content, source), source)
    text = decode(content, source)
    if suffix in _HTML or text[:200].lstrip().lower().startswith(("<!doctype html", "<html")):
        from quoth.documents.html import parse_html

        text = parse_html(text, source)
    return Document(text, source)
