import csv
import json

from lxml import html
from markdown_it import MarkdownIt

import medcls
from medcls.export import export_model
from medcls.families.saved import model_checksums


def rendered(folder):
    markup = MarkdownIt("commonmark").enable("table").render((folder / "model_card.md").read_text("utf-8"))
    return html.fromstring(f"<div>{markup}</div>")


def test_a_run_and_its_export_say_what_they_are_and_how_they_scored(checkpoint, table, tmp_path):
    settings = {"backbone": checkpoint(), "head": "probe", "data.train": table, "out": tmp_path / "run"}
    metrics = medcls.run("own_data", settings)
    export_model(tmp_path / "run/model", export := tmp_path / "export")
    for folder in (tmp_path / "run", export):
        card = rendered(folder)
        text, cells = card.text_content(), [cell.text_content() for cell in card.xpath("//td")]
        assert cells[cells.index("ece") + 1] == f"{metrics['ece']:.3f}"
        for fact in (
            "one label for each text",
            "医疗费用",
            "120 labelled texts",
            "trained without it",
            "clinic.csv",
        ):
            assert fact in text
    assert "labels unchanged" in text and "onnxruntime" in (export / "requirements.txt").read_text()

    before = model_checksums(export)
    (export / "model_card.md").write_text("Our own words.")
    (export / "requirements.txt").unlink()
    assert model_checksums(export) == before and len(medcls.load(export).classes_) == 3

    medcls.load(tmp_path / "run").save(tmp_path / "saved")
    (tmp_path / "metrics.json").write_text(json.dumps(metrics))  # of no run that holds it
    export_model(tmp_path / "saved", tmp_path / "unscored", texts=tmp_path / "run/sample.jsonl")
    assert "None were measured" in rendered(tmp_path / "unscored").text_content()


def test_labels_stay_text(queries, tmp_path):
    odd = dict(zip(sorted(set(queries[1])), ("<img src=x> &amp;", "![a](b)", "*x* _y_ `z` a_b"), strict=True))
    with (table := tmp_path / "odd.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [("text", "label"), *zip(queries[0], map(odd.get, queries[1]), strict=True)]
        )
    medcls.run("own_data", {"head": "tfidf", "data.train": table, "out": tmp_path / "run"})
    card = rendered(tmp_path / "run")
    assert not card.xpath("//img | //a | //em") and all(
        label in card.text_content() for label in odd.values()
    )


def test_an_export_keeps_its_runs_caveats_and_fine_tuning_is_no_prompt(checkpoint, table, tmp_path):
    settings = {"backbone": checkpoint(), "head": "linear", "data.train": table, "out": tmp_path / "run"}
    medcls.run("own_data", settings | {"data.holdout": 0, "data.calibration": 0, "train.max_steps": 1})
    export_model(tmp_path / "run", tmp_path / "export")
    for folder in ("run", "export"):
        text = rendered(tmp_path / folder).text_content()
        assert text.count("not calibrated") == 1 and "Kind: a fine-tuned backbone" in text
