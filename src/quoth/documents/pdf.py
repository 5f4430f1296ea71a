"""The text of a PDF, page by page."""

import threading
from contextlib import closing
from itertools import accumulate

import pypdfium2 as pdfium

from quoth.documents.document import Document, check_length
from quoth.errors import InputError, name_some, warn

_PDFIUM = threading.Lock()  # the library is not thread-safe, even across documents
_LINE_END_HYPHENS = str.maketrans("", "", "\ufffe\x02")


def parse_pdf(content: bytes, source: str) -> Document:
    try:
        with _PDFIUM, closing(pdfium.PdfDocument(content)) as pdf:
            pages, scanned = _read_pages(pdf, source)
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            raise InputError(f"{source} is encrypted. Save a copy with no password") from error
        raise InputError(f"{source} is damaged or not a PDF. Export it again") from error
    if not any(map(str.strip, pages)):
        raise InputError(f"{source} has no text: it may be scanned. Run OCR on it first")
    if scanned:
        warn(f"{source} has pages that are only pictures, and need OCR: {name_some(scanned)}")
    starts = accumulate(map(len, pages[:-1]), initial=0)
    return Document("".join(pages), source, tuple(starts))


def _read_pages(pdf: pdfium.PdfDocument, source: str) -> tuple[list[str], list[str]]:
    pages, scanned, length = [], [], 0
    for number, page in enumerate(pdf, start=1):
        with closing(page):
            text = page.get_textpage().get_text_range()
            if not text.strip() and any(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])):
                scanned.append(str(number))
        pages.append(text.translate(_LINE_END_HYPHENS).replace("\r\n", "\n") + "\n\n")
        length += len(text)
        check_length(length, source)
    return pages, scanned
