"""Telling a file's format, and handing it to that format's reader."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from medcls.data.abstracts.dialects import DIALECTS, ENDNOTE, MEDLINE, RIS, WEB_OF_SCIENCE, Dialect
from medcls.data.columns import Labels, Row, count_words
from medcls.data.delimited import delimited_grid
from medcls.data.document import Document
from medcls.data.fasttext import fasttext_rows
from medcls.data.json_rows import json_rows
from medcls.data.label_studio import is_label_studio, label_studio_rows
from medcls.data.options import ReadOptions
from medcls.data.plain import read_plain
from medcls.data.rct import read_rct
from medcls.data.sources import Source, table_source
from medcls.data.streams import HEAD, codec, open_bytes, read_lines, wrong_encoding
from medcls.data.tables import NAME_WORDS, TITLE_ROWS, named_rows, names_text
from medcls.data.workbook import workbook_grid
from medcls.errors import MedclsError

Format = str | Dialect

TABLES = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "JSON"),
    ".csv": "CSV",
    ".tsv": "TSV",
    ".xlsx": "xlsx",
}
BY_SUFFIX: dict[str, Format] = {
    **TABLES,
    **dict.fromkeys((".nbib", ".medline"), MEDLINE),
    ".xml": "PubMed XML",
    ".ris": RIS,
    ".enw": ENDNOTE,
    ".ciw": WEB_OF_SCIENCE,
    ".bib": "BibTeX",
}
# The sign that comes earliest in the file decides, and of two in one place the first here.
SIGNS: list[tuple[Format, str]] = [
    ("JSON", r'\A(\[\s*)?\{\s*"'),
    ("PubMed RCT", r"\A###(\S+\s*\Z|.*\n\s*\S[^\t\n]*\t|\d)|^###\d+\s*\n\w+\t"),
    ("HTML table", r"(?i)\A(<[?!][^<>]*>\s*){0,5}<(html|head|body|meta|style|table)\b"),
    ("EndNote XML", r"\A(<[?!][^<>]*>\s*){0,5}<(xml|records)[\s>]"),
    ("PubMed XML", r"\A<(\?xml|!DOCTYPE|Pubmed(Book)?Article|MedlineCitation)"),
    *((dialect, dialect.sign) for dialect in DIALECTS),
    ("BibTeX", r"(?i)^ *@(\w+ ?[{(][^=,\n]*,\s*[\w-]+\s*=|string ?\{)"),
    ("fastText", r"(^|\A.*\s)__label__[^\s,]+,?(\s|\Z)"),
    ("PubMed text", r"\A(\d+[.:] |[^.\n]+\. \d{4}\b)(?s:.*?)\n\n(DOI: .*\n)?(PMCID: .*\n)?PMID: \d"),
    ("Scopus text", r"\AScopus\s+EXPORT DATE"),
    ("Embase text", r"^RECORD 1\s+TITLE\n"),
    ("PubMed summaries", r"\A1: (.+\n){0,30}?.*\. +(PubMed\s)?PMID:\s+\d"),
]
# Exports that are written for people to read, each with the one to choose instead.
REFUSED = {
    "Scopus text": "In Scopus, export as RIS or CSV, with abstracts.",
    "Embase text": "In Embase, export as RIS or CSV, with abstracts.",
    "PubMed summaries": "They have no abstracts. In PubMed, save the search with the format 'PubMed'.",
}
UNREADABLE = {
    (b"\xd0\xcf\x11\xe0",): "an old or password-protected Office file",
    (b"%PDF-",): "a PDF",
    (b"{\\rtf",): "rich text",
    (b"7z\xbc\xaf", b"Rar!\x1a", b"\xfd7zXZ", b"BZh91AY"): "an archive",
}


@contextmanager
def open_source(
    path: Path, options: ReadOptions, *, abstracts: bool, labels: Labels, whole: bool = False
) -> Iterator[Source]:
    """Open `path` in whichever format it has. With `whole`, each record keeps its row or its `reference`."""
    name, encoding = str(path), codec(options.encoding)
    with open_bytes(path) as stream:
        format_ = _format(path, stream.peek(HEAD), encoding, options, labels)
        text = io.TextIOWrapper(stream, encoding)
        lines = read_lines(text, name)
        if isinstance(format_, Dialect):
            from medcls.data.abstracts.tagged import read_tagged

            yield Source(format_.name, read_tagged(lines, name, format_, whole), is_references=True)
        elif format_ in ("PubMed XML", "EndNote XML", "BibTeX", "PubMed text"):
            yield Source(format_, _references(format_, stream, lines, name, whole), is_references=True)
        elif format_ == "PubMed RCT":
            yield Source(format_, read_rct(lines, name))
        elif format_ == "plain text":
            yield Source(format_, read_plain(lines, name, abstracts=abstracts))
        else:
            format_, rows = _rows(format_, stream, text, name, options)
            yield table_source(format_, rows, name, options, abstracts, labels, whole)


def _format(path: Path, start: bytes, encoding: str, options: ReadOptions, labels: Labels) -> Format:
    if start.startswith(b"PK\x03\x04"):
        return "xlsx"
    for magic, kind in UNREADABLE.items():
        if start.startswith(magic):
            raise MedclsError(f"{path} is {kind}, which medcls cannot read. Save it as xlsx, CSV or text.")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    head = start.decode(encoding, errors="ignore")
    # Binary files, and UTF-16 read as UTF-8, are full of NULs and may decode without an error.
    if head.count("\0") > len(head) / 4 and suffix not in (".xlsx", ".xml"):
        raise wrong_encoding(path, options.encoding or "utf-8")
    head = re.sub(r"\r\n?", "\n", head.replace("\0", "")).lstrip()
    if found := _by_sign(head, at_start=suffix in TABLES):
        if isinstance(found, str) and found in REFUSED:
            raise MedclsError(f"{path} is {found}, which medcls cannot read. {REFUSED[found]}")
        return found
    lines = [line for line in head.split("\n") if line.strip()][:TITLE_ROWS]
    first = re.split(r"[\t,;]", lines[0].replace('"', "")) if lines else []
    has_header = names_text(first, options) and (len(first) > 1 or options.text_column)
    has_header = has_header and all(count_words(cell) <= NAME_WORDS for cell in first)
    if suffix in TABLES or (suffix in BY_SUFFIX and not has_header):
        return BY_SUFFIX[suffix]
    tabbed = sum("\t" in line.strip() for line in lines) > 0.8 * len(lines) and len(lines) > 1
    return "TSV" if has_header or tabbed or labels == "required" else "plain text"


def _by_sign(head: str, *, at_start: bool) -> Format | None:
    """A table's cell may quote a record of another format, so there only the file's start counts."""
    for find in (re.match,) if at_start else (re.match, re.search):
        matches = ((find(sign, head, re.MULTILINE), format_) for format_, sign in SIGNS)
        if found := [(match.start(), format_) for match, format_ in matches if match]:
            return min(found, key=lambda item: item[0])[1]
    return None


def _references(
    format_: str, stream: io.BufferedReader, lines: Iterator[str], name: str, whole: bool
) -> Iterator[Document]:
    if format_ == "PubMed XML":
        from medcls.data.abstracts.pubmed_xml import read_pubmed_xml

        return read_pubmed_xml(stream, name, whole)
    if format_ == "EndNote XML":
        from medcls.data.abstracts.endnote_xml import read_endnote_xml

        return read_endnote_xml(stream, name, whole)
    if format_ == "BibTeX":
        from medcls.data.abstracts.bibtex import read_bibtex

        return read_bibtex(lines, name, whole)
    from medcls.data.abstracts.pubmed_text import read_pubmed_text

    return read_pubmed_text(lines, name, whole)


def _rows(
    format_: str, stream: io.BufferedReader, text: io.TextIOWrapper, name: str, options: ReadOptions
) -> tuple[str, Iterator[tuple[str, Row]]]:
    """The rows, and the format as far as they tell it more exactly."""
    if format_ == "fastText":
        return format_, fasttext_rows(read_lines(text, name), name)
    if format_ == "JSON":
        rows = json_rows(text, name)
        first = list(islice(rows, 1))
        if first and is_label_studio(first[0][1]):
            return "Label Studio", label_studio_rows(chain(first, rows))
        return format_, chain(first, rows)
    if format_ == "xlsx":
        grid = workbook_grid(stream, name, options)
    elif format_ == "HTML table":
        from medcls.data.html_table import html_grid

        grid = html_grid(text, name)
    else:
        grid = delimited_grid(read_lines(text, name), name, options, "," if format_ == "CSV" else "\t")
    return format_, named_rows(grid, name, options)
