import subprocess
import sys

import numpy as np
import pytest
from lxml import html

from medcls.data.document import Reason
from medcls.metrics import intervals, measure
from medcls.report import write_run_report
from medcls.targets import Answers, make_target

RUN = {"train_seconds": 75.2, "backbone": "tiny-bert", "seed": 0, "head": "mts"}
SOURCE = {"split": "test", "file": "queries.csv", "sha256": "ab" * 32}
TRUTH = np.array([0, 1, 1, 1])
PROBABILITIES = np.array([[0.4, 0.6], [0.9, 0.1], [0.2, 0.8], [0.01, 0.99]])


@pytest.fixture
def report(tmp_path):
    def write(truth=TRUTH, probabilities=PROBABILITIES, **changes):
        arguments = {
            "title": "Queries",
            "metrics": RUN | SOURCE | (measure(truth, probabilities) if len(truth) else {}),
            "labels": ["医疗费用", "治疗方案"],
            "texts": [f"text {row}" for row in range(len(truth))],
            "losses": [0.9, 0.5, 0.4],
            "validations": [(1, 0.5), (2, 0.75), (3, 0.7)],
            "recipe_yaml": "seed: 0\n",
        } | changes
        answers = Answers(probabilities, probabilities.argmax(1), np.full(len(truth), ""))
        target = make_target(arguments.pop("labels"))
        write_run_report(tmp_path / "report.html", target=target, truth=truth, answers=answers, **arguments)
        return html.fromstring((tmp_path / "report.html").read_bytes())

    return write


def rows(page, table):
    return [[cell.text_content() for cell in row] for row in page.xpath(f"//table[@id='{table}']/tbody/tr")]


def test_scores_name_what_they_were_measured_on(report):
    page = report()
    facts = {term.text: term.getnext().text.strip() for term in page.iter("dt")}
    assert page.findtext(".//h2") == "Scores on 4 texts (test)"
    assert (facts["Accuracy"], facts["Macro-F1"], facts["Weighted F1"]) == ("0.500", "0.333", "0.500")
    assert (facts["Measured on"], facts["Seed"], facts["Training time"]) == ("queries.csv", "0", "0:01:15")
    assert "Best: 0.750 at step 2" in page.find(".//svg").text_content()


def test_tables_agree_with_the_predictions(report):
    page = report()
    assert rows(page, "classes")[0][:5] == ["治疗方案", "3", "0.667", "0.667", "0.667"]
    assert rows(page, "matrix") == [["治疗方案", "2", "1"], ["医疗费用", "1", ""]]
    assert rows(page, "errors") == [
        ["text 1", "治疗方案", "医疗费用", "0.900"],
        ["text 0", "医疗费用", "治疗方案", "0.600"],
    ]


@pytest.mark.parametrize("split", ["test", "cross-validation"])
def test_errors_are_explained_for_the_label_that_is_shown(report, split):
    def explain(row, labels):
        return [Reason("1", labels[0], 1.0, [(5, 6)])] if row == 1 else None

    page = report(explain=explain, metrics=RUN | SOURCE | measure(TRUTH, PROBABILITIES) | {"split": split})
    (mark,) = page.xpath("//table[@id='errors']//mark")
    assert (mark.text, mark.get("title")) == ("1", "医疗费用 +1.00")
    key = page.get_element_by_id("marks").text_content()
    assert "not every text" in key and ("saved model" in key) == (split == "cross-validation")


def test_markup_stays_text_and_nothing_is_fetched(report):
    markup = '"><script>{{ 1 }}</script>'
    page = report(
        title=markup,
        labels=[markup, "b"],
        texts=[markup] * 4,
        notes=[markup],
        recipe_yaml=markup,
        metrics=RUN | measure(TRUTH, PROBABILITIES) | dict.fromkeys(SOURCE, markup),
    )
    assert not page.xpath("//script | //link | //*[@src]")
    assert {page.findtext(f".//{tag}") for tag in ["h1", "li", "pre"]} == {markup}
    assert rows(page, "errors")[0][0] == markup


def test_five_hundred_labels_keep_the_commonest_mistake_and_every_count(report):
    truth, predicted = np.r_[:500, 499, 499], np.r_[:500, 400, 400]
    page = report(truth, np.eye(500)[predicted], labels=[f"K{label}" for label in range(500)])
    matrix = rows(page, "matrix")
    assert len(rows(page, "classes")) == 500
    assert matrix[0][:3] == ["K499", "1", "2"]
    assert matrix[-1][0] == "470 other labels"
    assert sum(int(cell or 0) for row in matrix for cell in row[1:]) == 502
    assert rows(page, "mistakes") == [["K499", "K400", "2"]]


def test_a_run_with_nothing_to_score_and_no_steps(report):
    nothing = dict.fromkeys(["accuracy", "macro_f1", "weighted_f1", "ece", *SOURCE])
    page = report(np.empty(0), np.empty((0, 2)), metrics=RUN | nothing, losses=[], validations=[])
    assert [heading.text for heading in page.iter("h2")] == ["Not scored", "Recipe"]
    assert "None" not in page.body.text_content()


def test_a_long_run_gives_a_small_file_that_keeps_its_spike(report, tmp_path):
    losses = np.random.default_rng(0).random(300_000)
    losses[123_457] = 80
    page = report(losses=losses.tolist(), validations=[])
    assert (tmp_path / "report.html").stat().st_size < 150_000
    assert "80" in page.xpath("//svg//text/text()")


@pytest.mark.parametrize(("losses", "count"), [([0.5, np.nan, np.inf], 2), ([np.nan], 1)])
def test_losses_that_are_not_finite_are_counted(report, losses, count):
    assert f"{count} not finite" in report(losses=losses).find(".//svg").text_content()


def test_importing_the_package_is_light():
    code = "import sys, medcls.report; print(*{'matplotlib', 'sklearn', 'paddle'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_each_headline_has_its_interval_and_the_baseline(report):
    scores = measure(TRUTH, PROBABILITIES)
    scores["intervals"] = intervals(TRUTH, PROBABILITIES, np.arange(4)) | {"accuracy": [0.25, 0.75]}
    baseline = scores | {"accuracy": 0.4, "intervals": scores["intervals"] | {"accuracy": [0.1, 0.7]}}
    page = report(metrics=RUN | scores | {"baseline": baseline, "split": "cross-validation"}, losses=[])
    shown = [cell.text_content() for cell in page.xpath("//*[@id='accuracy']/dd")]
    assert shown == ["0.500 0.250–0.750", "TF-IDF 0.400 0.100–0.700"]
    assert len(page.find_class("interval")) == 8
    assert "Training" not in [heading.text for heading in page.iter("h2")]


@pytest.mark.parametrize("extra", [{}, {"intervals": None, "baseline": None}])
def test_intervals_and_baseline_are_optional(report, extra):
    text = report(metrics=RUN | SOURCE | measure(TRUTH, PROBABILITIES) | extra).body.text_content()
    assert not any(word in text for word in ("TF-IDF", "interval", "None"))


def test_thresholds_say_what_is_kept_and_how_much_is_right(report):
    table = {row[0]: row[1:] for row in rows(report(), "thresholds")}
    assert table["0"] == table["0.6"] == ["4", "100.0%", "0.500"]
    assert table["0.8"] == ["3", "75.0%", "0.667"]
    assert table["0.99"] == ["1", "25.0%", "1.000"]
    assert rows(report(probabilities=np.full((4, 2), 0.5)), "thresholds")[-1][0] == "0.5"


def wanted(report, scores, right):
    """What the report says of 90% and of 95%, for predictions with these scores."""
    page = report(np.array(right, int), np.column_stack([1 - np.array(scores), scores]), losses=[])
    return [[line.text_content() for line in card.iter("dd")] for card in page.get_element_by_id("wanted")]


def test_the_threshold_for_an_accuracy_is_the_lowest_that_reaches_it(report):
    # From the top: 20 right, 3 wrong, 7 right, which brings it back to 90%, and 10 wrong.
    scores = [0.99] * 20 + [0.91234] * 3 + [0.8] * 7 + [0.61237] * 10
    assert wanted(report, scores, [1] * 20 + [0] * 3 + [1] * 7 + [0] * 10) == [
        ["0.6124", "Keeps 30 texts (75.0%), with accuracy 0.900 0.744–0.965"],
        ["0.9124", "Keeps 20 texts (50.0%), with accuracy 1.000 0.839–1.000"],
    ]


def test_an_accuracy_may_need_no_threshold_or_rest_on_too_few_texts(report):
    cards = wanted(report, [0.99] * 19 + [0.6] * 11, [1] * 27 + [0] * 3)
    assert [card[0] for card in cards] == ["None needed", "Not reached"]
