from typer import Typer
from typer.testing import CliRunner

from medcls.cli.check import command


def check(folder, files):
    for name, content in files.items():
        (folder / name).write_text(content, encoding="utf-8")
    app = Typer()
    app.command()(command)
    result = CliRunner().invoke(app, [str(folder / name) for name in files])
    return result.exit_code, result.stdout.replace(f"{folder}/", "")


def test_every_problem_is_listed_with_its_rows(tmp_path):
    train = "text,label\na,x\na,x\nb,x\nb,y\n,y\nc,\n,x\nd,X\n"
    code, output = check(tmp_path, {"train.csv": train, "bad.json": "{", "dev.csv": "text,label\nb,z\n"})
    assert code == 2
    for line in (
        "records with no text, which are left out: 2",
        "records with a blank label, which count as unlabelled text: 1",
        "warning: duplicate texts (1): row 2 = row 3",
        "warning: the same text with different labels (1): row 4 = row 5",
        "warning: other spellings of a label, read as the commonest: 'X'",
        "warning: classes with fewer than 5 examples (2): 'x', 'y'",
        "error: bad.json, line 1",
        "error: the label 'z' is not in train.csv (1): row 2",
        "warning: texts that are also in train.csv (1): row 2",
    ):
        assert line in output


def test_unlabelled_files_and_abstracts_pass(tmp_path):
    code, output = check(
        tmp_path, {"a.txt": "头痛\n咳嗽三天\n", "b.csv": "id,abstract\n1,We gave aspirin. Pain fell.\n2,\n"}
    )
    assert code == 0
    assert "characters a text: 2 to 4" in output
    assert "records: 2, with 2 sentences" in output
    assert "warning: no text, so no prediction (1): row 3" in output
