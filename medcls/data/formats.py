"""Telling a file's format, and handing it to that format's reader."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from medcls.data.columns import Labels, count_words
from medcls.data.delimited import delimited_grid
from medcls.data.document import Document
from medcls.data.json_rows import json_rows
from medcls.data.options import ReadOptions
from medcls.data.plain import read_plain
from medcls.data.rct import read_rct
from medcls.data.sources import Source, table_source
from medcls.data.streams import HEAD, codec, open_bytes, read_lines, wrong_encoding
from medcls.data.tables import NAME_WORDS, TITLE_ROWS, named_rows, names_text
from medcls.data.workbook import workbook_grid
from medcls.errors import MedclsError

BY_SUFFIX = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "JSON"),
    **dict.fromkeys((".nbib", ".medline"), "MEDLINE"),
    ".csv": "CSV",
    ".tsv": "TSV",
    ".xlsx": "xlsx",
    ".xml": "PubMed XML",
    ".ris": "RIS",
}
BY_CONTENT = {
    "PubMed RCT": re.compile(r"\A\s*###(\S+\s*\Z|.*\n\s*\S[^\t\n]*\t|\d)|\n###\d+\s*\n\w+\t"),
    "MEDLINE": re.compile(r"^PMID- *\d", re.MULTILINE),
    "RIS": re.compile(r"^TY  ?- ", re.MULTILINE),
    "PubMed XML": re.compile(r"\A\s*<(\?xml|!DOCTYPE|PubmedArticle)"),
    "JSON": re.compile(r'\A\s*(\[\s*)?\{\s*"'),
}
UNREADABLE = {
    (b"\xd0\xcf\x11\xe0",): "an old or password-protected Office file",
    (b"%PDF-",): "a PDF",
    (b"{\\rtf",): "rich text",
    (b"7z\xbc\xaf", b"Rar!\x1a", b"\xfd7zXZ", b"BZh91AY"): "an archive",
}


@contextmanager
def open_source(path: Path, options: ReadOptions, *, abstracts: bool, labels: Labels) -> Iterator[Source]:
    """Open `path` in whichever format it has."""
    name, encoding = str(path), codec(options.encoding)
    with open_bytes(path) as stream:
        format_ = _format(path, stream.peek(HEAD), encoding, options, labels)
        text = io.TextIOWrapper(stream, encoding)
        lines = read_lines(text, name)
        if format_ == "xlsx":
            rows = named_rows(workbook_grid(stream, name, options), name, options)
        elif format_ in ("CSV", "TSV"):
            grid = delimited_grid(lines, name, options, "," if format_ == "CSV" else "\t")
            rows = named_rows(grid, name, options)
        elif format_ == "JSON":
            rows = json_rows(text, name)
        else:
            documents = _documents(format_, stream, lines, name, abstracts)
            yield Source(format_, documents, is_references=format_ in ("PubMed XML", "MEDLINE", "RIS"))
            return
        yield table_source(format_, rows, name, options, abstracts, labels)


def _format(path: Path, start: bytes, encoding: str, options: ReadOptions, labels: Labels) -> str:
    if start.startswith(b"PK\x03\x04"):
        return "xlsx"
    for magic, kind in UNREADABLE.items():
        if start.startswith(magic):
            raise MedclsError(f"{path} is {kind}, which medcls cannot read. Save it as xlsx, CSV or text.")
    by_suffix = BY_SUFFIX.get(Path(path.name.lower().removesuffix(".gz")).suffix)
    head = re.sub(r"\r\n?", "\n", start.decode(encoding, errors="ignore"))
    # Binary files, and UTF-16 read as UTF-8, are full of NULs and may decode without an error.
    if head.count("\0") > len(head) / 4 and by_suffix not in ("xlsx", "PubMed XML"):
        raise wrong_encoding(path, options.encoding or "utf-8")
    if by_suffix == "TSV" and BY_CONTENT["PubMed RCT"].match(head):
        return "PubMed RCT"
    if found := by_suffix or next((name for name, sign in BY_CONTENT.items() if sign.search(head)), None):
        return found
    lines = [line for line in head.split("\n") if line.strip()][:TITLE_ROWS]
    first = re.split(r"[\t,;]", lines[0].replace('"', "")) if lines else []
    has_header = names_text(first, options) and (len(first) > 1 or options.text_column)
    has_header = has_header and all(count_words(cell) <= NAME_WORDS for cell in first)
    tabbed = sum("\t" in line.strip() for line in lines) > 0.8 * len(lines) and len(lines) > 1
    return "TSV" if has_header or tabbed or labels == "required" else "plain text"


def _documents(
    format_: str, stream: io.BufferedReader, lines: Iterator[str], name: str, abstracts: bool
) -> Iterator[Document]:
    if format_ == "PubMed XML":
        from medcls.data.abstracts.pubmed_xml import read_pubmed_xml

        return read_pubmed_xml(stream, name)
    if format_ == "MEDLINE":
        from medcls.data.abstracts.medline import read_medline

        return read_medline(lines, name)
    if format_ == "RIS":
        from medcls.data.abstracts.ris import read_ris

        return read_ris(lines, name)
    return read_rct(lines, name) if format_ == "PubMed RCT" else read_plain(lines, name, abstracts=abstracts)
