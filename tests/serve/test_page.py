"""The page, in a real browser."""

import shutil

import pytest

from medcls.data import Document, Prediction
from medcls.report import write_prediction_page
from medcls.report.legend import ROLE_COLOURS

playwright = pytest.importorskip("playwright.sync_api")
BROWSER = next(filter(None, map(shutil.which, ["chromium", "google-chrome", "chromium-browser"])), None)
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "<img src=x onerror=alert(1)>"

pytestmark = pytest.mark.skipif(BROWSER is None, reason="needs Chromium or Chrome on PATH")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=BROWSER, args=FLAGS)


@pytest.fixture
def page(browser):
    with browser.new_page() as page:
        yield page


def submit(page, text):
    page.get_by_role("textbox").fill(text)
    page.get_by_role("button", name="Label").click()
    page.wait_for_selector("#result[aria-busy=false]", state="attached")


def test_a_query_shows_every_score_and_nothing_comes_from_elsewhere(served, page):
    client, fetched, complaints = served(labels=(MARKUP, "cure")), [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.goto(str(client.base_url))
    submit(page, "Is there a cure?")
    assert page.locator("tbody td").all_text_contents() == ["cure", "", "0.953", MARKUP, "", "0.047"]
    assert page.locator("img").count() == 0
    assert fetched == [f"{client.base_url}/{path}" for path in ("", "page.js", "predict")]
    assert complaints == []


def test_an_abstract_is_coloured_by_role_and_stays_text(served, page):
    page.goto(str(served(labels=("METHODS", "RESULTS"), abstracts=True).base_url))
    sentences = [f"Our methods were {MARKUP} sound.", "The results were good."]
    page.get_by_role("textbox").fill(" ".join(sentences))
    page.keyboard.press("Control+Enter")
    playwright.expect(page.locator(".sentence > :last-child")).to_have_text(sentences, timeout=30_000)
    drawn = page.locator(".sentence").evaluate_all("all => all.map(p => getComputedStyle(p).borderLeftColor)")
    assert drawn == [f"rgb{tuple(bytes.fromhex(ROLE_COLOURS[role][1:]))}" for role in ("METHODS", "RESULTS")]
    assert page.locator("img").count() == 0


def test_ticking_explain_marks_the_words(served, page):
    page.goto(str(served().base_url))
    submit(page, text := f"😀 {MARKUP} a cure")
    page.get_by_label("Explain").check()
    playwright.expect(page.locator(".marked mark")).to_have_text(["cure"], timeout=30_000)
    assert page.locator(".marked").text_content() == text


def test_a_long_page_of_abstracts_is_laid_out_lazily_and_back_returns_to_the_same_paper(page, tmp_path):
    documents = (Document(str(at), ("Fever fell. " * 30 * (at % 9),), is_abstract=True) for at in range(200))
    write_prediction_page((Prediction(one, ("RESULTS",), (1.0,)) for one in documents), tmp_path / "p.html")
    page.goto((tmp_path / "p.html").as_uri())
    paper = page.locator("article").nth(150)
    assert paper.evaluate("paper => getComputedStyle(paper).contentVisibility") == "auto"
    paper.locator("h2").click()
    top = paper.bounding_box()["y"]
    page.goto("about:blank")
    page.go_back()
    page.wait_for_function("scrollY > 0")
    assert paper.bounding_box()["y"] == pytest.approx(top, abs=50)


def test_a_problem_replaces_the_last_answer(served, page, until):
    client = served(body_bytes=100)
    page.goto(str(client.base_url))
    for text, message in (" ", "no text"), ("cure " * 30, "too much text"):
        submit(page, "cure")
        assert page.locator("#result").is_visible() and page.locator("#problem").is_hidden()
        submit(page, text)
        assert page.locator("#result").is_hidden() and message in page.get_by_role("alert").inner_text()
    client.server.should_exit = True
    until(lambda: not client.server.servers[0].is_serving() and not client.server.server_state.connections)
    submit(page, "cure")
    assert "did not answer" in page.get_by_role("alert").inner_text()
