"""Tables as people save them, and offsets as tools get them wrong."""

import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quoth import InputError
from quoth.data import Dataset, Example, Label, load

CONTEXT = "Muñoz llegó a Lima en 1962."
CLEAN = f"question,context,answer\n¿Adónde?,{CONTEXT},Lima\n¿Por qué?,{CONTEXT},\n"
EXPECTED = [
    Example("1", "¿Adónde?", CONTEXT, (Label("Lima", 14),)),
    Example("2", "¿Por qué?", CONTEXT, ()),
]


@pytest.fixture
def table(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return load(tmp_path / "t.csv", **options)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Questions, and more,,\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.replace("question,context,answer", " Question , PARAGRAPH ,Answer Text"),
        CLEAN.replace("question,context,answer", "Pregunta,Contexto,Respuesta"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN + "question,context,answer\n",
        CLEAN.replace(CONTEXT, f'"{CONTEXT}"').replace(",", ", "),
        CLEAN.replace("answer", "text"),
    ],
    ids=range(12),
)
def test_same_as_the_clean_file(table, text, encoding):
    assert table(text, encoding) == EXPECTED


def test_columns(table):
    text = CLEAN.replace("question,context,answer", "Asked,Source,Said")
    assert table(text, columns="question=asked,context=Source,answer=SAID") == EXPECTED
    with pytest.raises(InputError, match=r"no 'question' or 'context' column.*Asked.*--columns"):
        table(text)
    with pytest.raises(InputError, match="no 'Gold' column"):
        table(CLEAN, columns="answer=Gold")


@pytest.mark.parametrize(
    ("answer", "start", "expected"),
    [
        ("['Lima']", "[14]", ["Lima"]),
        ("['Lima', 'Muñoz']", "[np.int64(14), np.int64(0)]", ["Lima", "Muñoz"]),
        ("['Lima' 'Muñoz']", "[14  0]", ["Lima", "Muñoz"]),
        (
            "{'text': array(['Lima'], dtype=object), 'answer_start': array([14], dtype=int32)}",
            "",
            ["Lima"],
        ),
        ("[{'text': 'Lima', 'answer_start': 14}]", "", ["Lima"]),
        ("[]", "[]", []),
        ("1962.0", "22.0", ["1962"]),
        ("LIMA ", "n/a", ["Lima"]),
    ],
)
def test_cells_as_pandas_writes_them(table, answer, start, expected):
    text = f'question,context,answers,answer_start\nq,{CONTEXT},"{answer}","{start}"\nq,Bo,Bo,0'
    assert table(text)[0].answers == tuple(Label(text, CONTEXT.index(text)) for text in expected)


def test_a_blank_column_is_unlabelled(table):
    assert [example.answers for example in table(CLEAN.replace(",Lima", ","))] == [None, None]


def test_xlsx(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (
        ["My questions"],
        [],
        ["ID", "Question", "Context", "Answer"],
        [7, "¿Cuándo?", CONTEXT, 1962],
    ):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert load(tmp_path / "t.xlsx") == [Example("7", "¿Cuándo?", CONTEXT, (Label("1962", 22),))]


def test_a_cell_merged_down_belongs_to_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        [],
        [None, "My questions"],
        [None, "Question", "Context", "Answer"],
        [None, "¿Adónde?", CONTEXT, "Lima"],
        [None, "¿A qué ciudad?"],
        [None, "¿Por qué?"],
    ):
        book.active.append(row)
    for cells in ("B2:D2", "C4:C6", "D4:D5", "F20:F30"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    found = [(example.context, example.gold_texts) for example in load(tmp_path / "t.xlsx")]
    assert found == [(CONTEXT, ["Lima"]), (CONTEXT, ["Lima"]), (CONTEXT, [])]


def test_a_merged_cell_in_open_document_does_too(tmp_path):
    def cell(text, rows=1):
        kind = f'table:number-rows-spanned="{rows}" office:value-type="string"'
        return f"<table:table-cell {kind}><text:p>{text}</text:p></table:table-cell>"

    margin, covered = (
        '<table:table-cell table:number-columns-repeated="2"/>',
        "<table:covered-table-cell/>",
    )
    rows = [
        cell("Question") + cell("Context") + cell("Answer"),
        cell("¿Adónde?") + cell(CONTEXT, 3) + cell("Lima", 2),
        cell("¿A qué ciudad?") + covered * 2,
        cell("¿Por qué?") + covered,
    ]
    body = '<table:table-row table:number-rows-repeated="3"><table:table-cell/></table:table-row>'
    body += "".join(f"<table:table-row>{margin}{row}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Hoja">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    found = [(example.context, example.gold_texts) for example in load(tmp_path / "t.ods")]
    assert found == [(CONTEXT, ["Lima"]), (CONTEXT, ["Lima"]), (CONTEXT, [])]


def test_a_context_may_be_a_file_beside_the_table(table, tmp_path):
    (tmp_path / "my notes.txt").write_text(CONTEXT, "utf-8")
    assert table(CLEAN.replace(CONTEXT, "my notes.txt")) == EXPECTED
    with pytest.raises(InputError, match=r"row 2.*absent\.pdf does not exist"):
        table(CLEAN.replace(CONTEXT, "absent.pdf"))
    with pytest.raises(InputError, match="outside the table's folder"):
        table(CLEAN.replace(CONTEXT, "../private.txt"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "Who?,Ada, Bo and Cy left,Ada", r"t\.csv, row 4: 4 cells under 3"),
        (CLEAN + 'Who?,"Ada left,Ada\nWhy?,Bo,', r"t\.csv, row 4: a quotation mark"),
        (CLEAN.replace("answer", "Question"), "two columns named 'question'"),
    ],
)
def test_an_ambiguous_table_is_refused(table, text, cause):
    with pytest.raises(InputError, match=cause):
        table(text)


def repaired(context, text, start, question="Who?"):
    dataset = Dataset([Example("1", question, context, (Label(text, start),))])
    [example] = dataset
    return [answer.start for answer in example.answers], list(dataset.repairs)


@pytest.mark.parametrize(
    ("context", "text", "start", "expected"),
    [
        ("🚀🚀 Ada won", "Ada", 5, ([3], ["utf16"])),
        ("भारत Bo Bo Bo Bo", "Bo", 13, ([5], ["bytes"])),
        (" Oslo is cold", "Oslo", 1, ([1], [])),
        (" Oslo is cold", "Oslo", 0, ([1], ["shifted"])),
        ("Ann met Bo. Bo left.", "Bo", 12, ([12], [])),
        ("Ann met Bo. Bo left.", "Bo", 11, ([12], ["shifted"])),
        ("Ann met Bo. Bo left.", "Bo", 999, ([12], ["shifted"])),
        ("Bob met Bo.", "Bo", -1, ([8], ["missing"])),
        ("el cafe\u0301  rojo", "café rojo", 3, ([3], ["respelled"])),
        ("Ann met Bo.", "Cy", 0, ([], [])),
    ],
)
def test_repairs(context, text, start, expected):
    assert repaired(context, text, start) == expected


def test_without_an_offset_the_question_picks_the_occurrence():
    context = "Bo sang. " + "Time passed. " * 20 + "Bo built the dam."
    assert repaired(context, "Bo", -1, "Who built the dam?")[0] == [context.rindex("Bo")]


@given(st.lists(st.sampled_from(["Bo", "x", "met"]), max_size=20), st.integers(0, 90))
def test_the_nearest_occurrence_wins(words, start):
    context = " ".join([*words, "Bo"])
    [found], _ = repaired(context, "Bo", start)
    assert abs(found - start) == min(
        abs(n - start) for n in range(len(context)) if context.startswith("Bo", n)
    )


def test_only_wrong_offsets_are_warned_of(tmp_path, recwarn):
    (path := tmp_path / "q.csv").write_text("question,context,answer\nWho?,It was Ada.,Ada\n")
    assert load(path)[0].answers[0].start == 7
    assert not recwarn
    path.write_text("question,context,answer,answer_start\nWho?,It was Ada.,Ada,5\n")
    load(path)
    assert "repaired the offsets of 1" in str(recwarn[0].message)
