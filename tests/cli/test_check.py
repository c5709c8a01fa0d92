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


def test_near_copies_and_patients_are_counted_within_and_between_files(tmp_path):
    note = "sharp pain in the left knee after running for an hour on the beach"
    train = f'MRN,text,label\n1,{note},x;y\n2,"{note.upper()}, today",x\n3,cough,y\n'
    dev = f"MRN,text,label\n3,itch,x\n4,{note.replace('sharp', 'dull')},y\n5,rash,y;x\n"
    code, output = check(tmp_path, {"train.csv": train, "dev.csv": dev})
    assert code == 0
    for line in (
        "columns: text = 'text', label = 'label', group = 'MRN'",
        "labels: 2, 1 to 2 a text",
        "2  66.7%  x",
        "near-copies, which stay on one side of every split (1): row 2 = row 3",
        "near-copies of texts in train.csv (1): row 3",
        "patients or groups that are also in train.csv (1): row 2",
    ):
        assert line in output
