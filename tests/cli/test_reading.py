import json
import os

import pytest

from tests.samples import write_pdf
from tests.tiny import write_squad


@pytest.mark.real
@pytest.mark.usefixtures("reader")
def test_ask_shows_the_quote_in_its_sentence_with_its_page(cli, tmp_path):
    pages = [
        ["Tea grows on hills."],
        ["It rains. The dam was built", "by Ada Brandt in 1962. Fine."],
    ]
    pdf = write_pdf(tmp_path / "dams.pdf", pages)
    shown = cli("ask", "Who built the dam?", tmp_path).stdout
    opening = f"  The dam was built by [[Ada Brandt]] in 1962.\n  {pdf}, page 2, confidence "
    assert float(shown.partition(opening)[2][:4]) > 0.7
    assert cli("ask", "Who won the cup?", pdf).stdout.startswith("No answer")


def test_ask_json_from_standard_input(cli, tiny):
    text = "🚀 Ada built the dam."
    result = cli("ask", "Who?", "-", "-m", tiny(), "--json", "--top-k", 3, stdin=text)
    quotes = json.loads(result.stdout)["candidates"]
    assert [text[q["start"] : q["end"]] for q in quotes] == [q["text"] for q in quotes]
    assert len(quotes) == 3


def test_a_document_cannot_drive_the_terminal(cli, tiny):
    text = "Ada [/bold] built \x1b[2J the dam, as everyone in the valley knows very well"
    shown = cli("ask", "Who?", "-", "-m", tiny(), "-k", 2, stdin=text).stdout
    assert "\x1b" not in shown
    assert "\ufffd" in shown


def test_predict_then_evaluate(cli, tiny, tmp_path):
    data = write_squad(tmp_path / "d.json", [("Who?", "Ada", "Ada"), ("Why?", ".", "")])
    cli("predict", data, "-o", tmp_path / "p.json", "-m", tiny(), "--threshold", -100)
    assert json.loads((tmp_path / "p.json").read_text()) == {"q0": "Ada", "q1": ""}
    scores = cli("evaluate", data, "--predictions", tmp_path / "p.json", "--json").stdout
    assert json.loads(scores)["f1"] == 100
    assert "100.00" in cli("evaluate", data, "-m", tiny(), "--threshold", -100).stdout


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("ask  good.json", "question is empty"),
        ("ask Who? absent.txt", "does not exist"),
        ("ask Who? good.json -m ./no/such/model", "neither a model folder nor a Hub id"),
        ("ask Who? good.json --window-length 64 --overlap 64", "overlap (64)"),
        ("ask Who? good.json --precision half", "Unknown precision"),
        ("predict cut.json -o out.json", "not valid JSON"),
        ("predict blank.json -o out.json", "id q1: the question is empty"),
        ("predict good.json -o out.txt", "End its name in"),
        ("evaluate good.json --predictions cut.json", "not valid JSON"),
    ],
)
def test_a_mistake_exits_2_with_one_line_and_no_output(
    cli, tiny, tmp_path, monkeypatch, command, cause
):
    good = write_squad(tmp_path / "good.json", [("Who?", "Ada did.", "Ada")] * 2)
    write_squad(tmp_path / "blank.json", [("Who?", "Ada did.", "Ada"), (" ", "Bo", "")])
    (tmp_path / "cut.json").write_text(good.read_text()[:-30])
    monkeypatch.chdir(tmp_path)
    result = cli(*command.split(" "), env={"QUOTH_ENGLISH_MODEL": str(tiny())}, code=2)
    [message] = result.stderr.splitlines()
    assert cause in message
    assert (result.stdout, len(os.listdir(tmp_path))) == ("", 3)
