"""The real command, under the operating system's caps on memory, processor time and file size."""

import gzip
import io
import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from medcls.data import read
from medcls.errors import MedclsError

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")


def capped(*arguments, file_size=None, stdout=subprocess.PIPE, **environment):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
        if file_size:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))

    environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"} | environment
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, preexec_fn=cap, env=environment, stdout=stdout, stderr=subprocess.PIPE, text=True
    )


def gigabytes(start, unit):
    """4 GB of `unit` in gzip members that are small enough to stay under the limit on expansion."""
    member = gzip.compress((unit * (2**20 // len(unit))).encode(), 1)
    return gzip.compress(start.encode()) + member * 4000


def workbook(rows, prolog=""):
    from openpyxl import Workbook

    Workbook().save(plain := io.BytesIO())
    namespace = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    sheet = f'{prolog}<worksheet xmlns="{namespace}"><sheetData>{rows}</sheetData></worksheet>'
    with ZipFile(plain) as source, ZipFile(made := io.BytesIO(), "w", ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, sheet if name.endswith("sheet1.xml") else source.read(name))
    return made.getvalue()


def row(number, text):
    return f'<row r="{number}"><c t="inlineStr"><is><t>{text}</t></is></c></row>'


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
DOCTYPE = f'<!DOCTYPE a [<!ENTITY e0 "ha">{ENTITIES}]>'
LINE = "word " * 20 + "\n"
PAST_A_LIMIT = {
    "blank.txt.gz": (lambda: gzip.compress(b" " * 10**6 + b"\n") * 4000, "500 times its size"),
    "line.txt.gz": (lambda: gigabytes("", "word "), "10,000,000 characters"),
    "cell.csv.gz": (lambda: gigabytes('text\n"', LINE), "too long"),
    "array.json.gz": (lambda: gigabytes("[", '"word",\n'), "200,000,000 characters"),
    "rct.txt.gz": (lambda: gigabytes("###1\n", f"A\t{LINE}"), "10,000,000 characters"),
    "record.nbib.gz": (lambda: gigabytes("PMID- 1\nAB  - ", LINE), "10,000,000 characters"),
    "record.ris.gz": (lambda: gigabytes("TY  - JOUR\nAB  - ", LINE), "10,000,000 characters"),
    "other.xml.gz": (lambda: gigabytes("<rows>", f"<row>{LINE}</row>"), "20,000,000 bytes"),
    "deep.xml": (lambda: "<PubmedArticleSet>" + "<a>" * 10**6, "depth"),
    "entities.xml": (lambda: f"{DOCTYPE}<PubmedArticleSet>&e10;</PubmedArticleSet>", "entit"),
    "deep.jsonl": (lambda: '{"text": "a", "b": ' + "[" * 200 + "]" * 200 + "}", "100 levels"),
    "wide.csv": (lambda: "a," * 20_000, "16,384 columns"),
    "blank.xlsx": (lambda: workbook(" " * 30_000_000), "500 times its size"),
    "far.xlsx": (lambda: workbook(row(1, "text") + row(10**12, "a")), "1,048,576 rows"),
    "entities.xlsx": (lambda: workbook(row(1, "&e10;"), DOCTYPE), "not a readable xlsx"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused(save, name):
    make, message = PAST_A_LIMIT[name]
    done = capped("-m", "medcls", "check", save(name, make()))
    assert (done.returncode, done.stderr) == (2, "")
    assert message in done.stdout.partition("error:")[2]


def test_piped_gzip_has_the_same_limit():
    reader, writer = os.pipe()
    os.write(writer, gzip.compress(b" " * 10**6 + b"\n") * 20)
    os.close(writer)
    with pytest.raises(MedclsError, match="500 times its size"):
        list(read(f"/dev/fd/{reader}"))
    os.close(reader)


def test_yaml_aliases_are_not_expanded(save):
    lists = "".join(f"  k{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(12))
    path = save("a.yaml", f"label_words:\n  k0: &a0 [ha]\n{lists}")
    done = capped("-c", f"from medcls.recipe import load_recipe; load_recipe({str(path)!r})")
    assert "line 8: over the limit of 1,000,000 characters" in done.stderr


WRITE = """
import sys
from pathlib import Path
from medcls import MedclsError
from medcls.data import Document, Prediction, write_predictions
try:
    write_predictions([Prediction(Document("1", ("fever",)), ("A",), (1.0,))] * 3000, Path(sys.argv[1]))
except MedclsError as error:
    print(error)
"""


@pytest.mark.parametrize(("name", "room"), [("a.jsonl", 9000), ("a.csv", 9000), ("a.xlsx", 300_000)])
def test_a_disk_that_fills_up_keeps_the_earlier_output(save, name, room):
    path = save(name, "earlier")
    done = capped("-c", WRITE, path, file_size=room, TMPDIR=str(path.parent))
    assert (done.stdout.startswith(f"Could not write {path}"), done.stderr) == (True, "")
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], "earlier")


def test_stdout_on_a_full_disk_is_one_line(save):
    with Path("/dev/full").open("w") as full:
        done = capped("-m", "medcls", "check", save("a.csv", "text\nfever\n"), stdout=full)
    assert (done.returncode, done.stderr) == (2, "error: [Errno 28] No space left on device\n")


def test_a_console_that_lacks_a_character_still_gets_the_report(save):
    path = save("a.csv", "text,label\na,头\nb,B\n")
    done = capped("-m", "medcls", "check", path, PYTHONIOENCODING="cp1252")
    assert (done.returncode, "\\u5934" in done.stdout) == (0, True)
