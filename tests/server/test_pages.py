import shutil
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server.conftest import STORY, running

MARKUP = "<img src=x onerror=alert(1)>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    """A phone. Nothing may fail in it, or come from anywhere but this machine."""
    faults = []
    with browser.new_context(viewport={"width": 360, "height": 700}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert not faults


@pytest.mark.parametrize("opening", ["🚀👩‍🚀🚀", "यह नदी है।", "தமிழ் நாடு.", "هذا نهر.", MARKUP])
def test_the_answer_is_marked_in_place_by_keyboard_alone(server, page, opening):
    context = f"{opening} A the market harbour in winter."
    expected = server.post(
        "/v1/ask", json={"question": "What?", "context": context, "top_k": 2}
    ).json()
    page.goto(server.url)
    page.keyboard.insert_text("What?")
    for _ in range(3):
        page.keyboard.press("Tab")
    page.keyboard.insert_text(context)
    for key in ("Shift+Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#marked")).to_have_text(context)
    for number, quote in enumerate(expected["candidates"]):
        page.locator("#candidates button").nth(number).press("Enter")
        expect(page.locator("mark")).to_have_text(quote["text"])
    expect(page.locator("main img")).to_have_count(0)


def test_a_dropped_file_with_no_answer_and_the_servers_documents(server, page):
    page.goto(server.url)
    page.get_by_label("Question").fill("What?")
    expect(page.locator("#served")).to_be_visible()
    page.get_by_role("button", name="Ask").click()
    expect(page.locator("mark")).to_have_text("harbour")
    expect(page.locator("#marked")).to_contain_text("b.txt")
    transfer = page.evaluate_handle(
        """() => { const transfer = new DataTransfer();
        transfer.items.add(new File(["<p>A the river and town.</p>"], "page.html"));
        return transfer }"""
    )
    page.dispatch_event("body", "drop", {"dataTransfer": transfer})
    expect(page.locator("#waiting")).to_contain_text("page.html")
    page.keyboard.press("Enter")
    expect(page.locator("#answer")).to_have_text("No answer in this document")
    expect(page.locator("mark")).to_have_count(0)


def test_annotating(annotation, page):
    with running(*annotation, QUOTH_TOKEN="secret") as server:
        page.goto(server.url)
        for label, value in (("Your name", MARKUP), ("token", "secret")):
            page.get_by_label(label).fill(value)
            page.keyboard.press("Enter")
        expect(page.locator("#paragraph")).to_have_text(STORY)
        page.locator("#question").fill("Was the old harbour of the town open?")
        expect(page.locator("#copied")).to_contain_text("is copied from the text")
        page.evaluate(
            """() => { const text = document.getElementById("paragraph").firstChild;
            const at = text.data.lastIndexOf("harbour");
            getSelection().setBaseAndExtent(text, at, text, at + 7) }"""
        )
        page.dispatch_event("#paragraph", "mouseup")
        expect(page.locator("#verdict")).to_contain_text("fooled")
        page.locator("#question").press("Enter")
        expect(page.locator("#questions li")).to_have_count(2)

        page.keyboard.insert_text(MARKUP)
        for key in ("Tab", "ArrowDown", "Tab", *"town", "Tab", "Enter", "Shift+Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.locator("#count")).to_have_text("1 of 4 unanswerable")
        expect(page.locator("#questions li").last).to_contain_text(MARKUP)
        expect(page.locator("main img, main b, main i")).to_have_count(0)
        saved = server.get("/v1/paragraphs/1", headers={"Authorization": "Bearer secret"}).json()
        assert [q["start"] for q in saved["questions"]] == [
            STORY.rindex("harbour"),
            STORY.rindex("town"),
        ]

        page.get_by_role("button", name="Delete").last.click()
        expect(page.locator("#count")).to_have_text("0 of 4 unanswerable")
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#count")).to_have_text("1 of 4 unanswerable")
        page.get_by_role("button", name="Edit").first.click()
        page.locator("#question").fill("What closed?")
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#questions li").nth(1)).to_contain_text("What closed?")
        page.get_by_role("button", name="Next", exact=True).click()
        expect(page.locator("#paragraph")).to_have_text("A the river 0.")


def test_another_sites_page_can_neither_read_nor_write(server, annotation, page, tmp_path):
    (tmp_path / "index.html").write_text("<p>Another site</p>")
    site = HTTPServer(("127.0.0.1", 0), lambda *a: SimpleHTTPRequestHandler(*a, directory=tmp_path))
    threading.Thread(target=site.serve_forever, daemon=True).start()
    attempt = """([url, options]) => fetch(url, options).then((reply) => reply.text(), () => "")"""
    with running(*annotation) as annotating:
        page.goto(f"http://127.0.0.1:{site.server_port}")
        write = {"method": "POST", "body": '{"annotator": "A", "seconds": 5}'}
        for options in (
            write | {"mode": "no-cors"},
            write | {"headers": {"Content-Type": "application/json"}},
        ):
            page.evaluate(attempt, [f"{annotating.url}/v1/paragraphs/1/time", options])
        assert annotating.get("/v1/paragraphs/1").json()["seconds"] == 0
        for url in (f"{annotating.url}/v1/export", f"{server.url}/metrics", f"{server.url}/health"):
            assert not page.evaluate(attempt, [url, {}])
    site.shutdown()
