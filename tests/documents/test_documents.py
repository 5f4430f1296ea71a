import os
import pickle
import zipfile

import pytest

from quoth import Documents, InputError, QuothWarning
from tests.samples import write_docx, write_pdf

TEXT = "La señora Muñoz construyó la presa en 1962 – “según dicen”.\r\nFin."


def text_of(path):
    [document] = Documents.load(path)
    return document.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_as_it_is_saved(tmp_path, encoding):
    (tmp_path / "a.TXT").write_bytes(TEXT.encode(encoding))
    assert text_of(tmp_path) == TEXT


def test_accents_long_after_the_start(tmp_path):
    text = "Plain words only. " * 30_000 + TEXT
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert text_of(tmp_path)[-100:] == text[-100:]


def test_pdf_pages_and_hyphens(tmp_path):
    pages = [["First page."], [], ["The dam was con-", "structed by Ada."], None]
    with pytest.warns(QuothWarning, match="need OCR: 4"):
        [document] = Documents.load(write_pdf(tmp_path / "a.pdf", pages))
    assert document.page_at(0) == 1
    assert document.page_at(document.text.index("constructed by Ada")) == 3


def test_docx_in_reading_order_with_changes_accepted(tmp_path):
    expected = "Dams\n\nBuilt by Ada\n\nHeight | 40 m\n\nThe end."
    assert text_of(write_docx(tmp_path / "a.docx")) == expected


def test_html_is_what_the_page_shows(tmp_path):
    (tmp_path / "a.html").write_text(
        "<title>Dams</title><style>p {}</style><script>x()</script><!-- no -->"
        "<p>Built <b>by</b>\n A<i>da</i> &amp; Bo<br>in 1962<p hidden>secret</p>"
        "<table><tr><th>Height<td>40 m</table><ul><li>one<li>two</ul>"
    )
    assert text_of(tmp_path) == "Dams\n\nBuilt by Ada & Bo in 1962\n\nHeight | 40 m\n\none\n\ntwo"


def write_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(201_000_000))


def write_sparse(path):
    path.touch()
    os.truncate(path, 201_000_000)


BAD_FILES = {
    "missing.txt": (lambda path: None, "does not exist"),
    "binary.txt": (lambda path: path.write_bytes(bytes(range(256)) * 9), "binary"),
    "locked.pdf": (lambda path: write_pdf(path, [["Text"]], "secret"), "encrypted"),
    "scan.pdf": (lambda path: write_pdf(path, [None]), "scanned"),
    "broken.pdf": (lambda path: path.write_text("%PDF-1.4 and no more"), "damaged"),
    "broken.docx": (lambda path: path.write_text("words"), "not a DOCX"),
    "locked.docx": (lambda path: path.write_bytes(b"\xd0\xcf\x11\xe0" * 9), "encrypted"),
    "bomb.docx": (write_bomb, "unpacked, is over the limit"),
    "huge.txt": (write_sparse, "over the limit"),
    "deep.html": (lambda path: path.write_text("<div>" * 100_000), "nests"),
    "pipe.txt": (os.mkfifo, "not a regular file"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name):
    write, fault = BAD_FILES[name]
    write(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}.*{fault}"):
        Documents.load(tmp_path / name)


def test_a_folder_is_read_around_its_bad_files(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    for name in ("a.md", "sub/b.txt", ".hidden.txt", "photo.jpg", "old.doc"):
        (tmp_path / name).write_text(name)
    for name in ("scan.pdf", "pipe.txt"):
        BAD_FILES[name][0](tmp_path / name)
    with pytest.warns(QuothWarning, match="Skipped"):
        documents = Documents.load(tmp_path)
    assert [document.text for document in documents] == ["a.md", "sub/b.txt"]
    assert len(documents.skipped) == 3
    assert list(pickle.loads(pickle.dumps(documents))) == list(documents)


def test_an_empty_folder(tmp_path):
    with pytest.raises(InputError, match="No readable document"):
        Documents.load(tmp_path)
