import csv

import pytest
from typer import Typer
from typer.testing import CliRunner

from medcls.cli.check import command
from medcls.data import Document
from medcls.errors import MedclsError
from medcls.runs import mislabels

ILLS = ["感冒", "胃炎", "头痛", "哮喘", "痛风", "肺炎", "贫血", "湿疹"]
CLEAN = "text,label\n" + "".join(f"{ill}怎么治,treat\n{ill}多少钱,cost\n" for ill in ILLS)
NOISY = CLEAN + "=骨折怎么治,cost\n失眠的原因,cause\n"


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = Typer()
    app.command()(command)

    def invoke(content, *arguments):
        (tmp_path / "train.csv").write_text(content, encoding="utf-8")
        return CliRunner().invoke(app, ["train.csv", *arguments], catch_exceptions=False)

    return invoke


def test_the_wrong_label_is_found_and_the_rare_one_is_left_alone(check, tmp_path):
    result = check(NOISY, "--suspects", "out.csv")
    assert result.exit_code == 0
    assert "disputes 1 of 18 labels" in result.stdout
    assert "row 18: given cost, suggested treat: '=骨折怎么治'" in result.stdout
    [row] = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert float(row.pop("score")) > 0.5
    assert list(row.values()) == ["row 18", "17", "'=骨折怎么治", "cost", "treat"]


def test_a_clean_file_has_no_suspects(check):
    assert "disputes 0 of 16 labels" in check(CLEAN, "--suspects", "out.xlsx").stdout


@pytest.mark.parametrize("content", ["text\n头痛\n咳嗽\n", "text,label\na,x\nb,y\n"])
def test_unlabelled_and_tiny_files_pass_unless_a_ranking_is_asked_for(check, tmp_path, content):
    result = check(content)
    assert result.exit_code == 0
    assert "mislabelled" not in result.stdout
    with pytest.raises(MedclsError, match=r"train\.csv"):
        check(content, "--suspects", "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_a_column_that_check_does_not_take_for_labels_is_not_ranked(check):
    table = NOISY.replace("text,label", "abstract,source")
    assert "mislabelled" not in check(table).stdout
    assert "row 18: given" in check(table, "--label-column", "source").stdout


@pytest.mark.parametrize(("out", "cause"), [("train.csv", "exists"), ("out.pdf", "ends in")])
def test_a_bad_target_is_refused(check, tmp_path, out, cause):
    with pytest.raises(MedclsError, match=cause):
        check(NOISY, "--suspects", out)
    assert (tmp_path / "train.csv").read_text(encoding="utf-8") == NOISY


def test_a_large_file_is_ranked_only_on_request(check, monkeypatch):
    monkeypatch.setattr(mislabels, "QUICK_WORK", 10)
    assert "add --suspects" in check(NOISY).stdout
    assert "row 18: given" in check(NOISY, "--suspects", "out.csv").stdout


def test_a_sentence_is_placed_in_its_abstract():
    documents = [
        Document(str(i), (f"Trial {i}.", "We gave aspirin.", "Pain fell."), (None, "how", "result"), True)
        for i in range(12)
    ]
    documents[7] = Document("7", documents[7].segments, (None, "how", "how"), True)
    [suspect] = mislabels.find_suspects(documents)
    assert (suspect.place, suspect.text, suspect.suggested) == ("id 7, sentence 3", "Pain fell.", "result")
