"""A document's bibliographic fields under RIS's tags, whichever format or table they came from."""

import json
import re
from collections.abc import Iterator
from typing import Any

from medcls.data import columns
from medcls.data.columns import YEAR_IN_DATE, plain_name
from medcls.data.document import Document, Reference
from medcls.data.records import NO_ABSTRACT, WHOLE_NUMBER, clean_text, join_text
from medcls.data.sheet_rows import hidden_columns

Entry = list[tuple[str, str]]  # (tag, value), with TY first

# Each field, in the order in which it is written. Zotero and EndNote both read these tags.
TAGS = {
    "title": "TI",
    "authors": "AU",
    "groups": "AU",
    "editors": "A2",
    "journal": "T2",
    "short_journal": "J2",
    "year": "PY",
    "date": "DA",
    "volume": "VL",
    "issue": "IS",
    "pages": "SP",
    "last_page": "EP",
    "abstract": "AB",
    "keywords": "KW",
    "type": "M3",
    "issn": "SN",
    "language": "LA",
    "addresses": "AD",
    "publisher": "PB",
    "place": "CY",
    "doi": "DO",
    "pmcid": "C2",
    "accession": "AN",
    "database": "DB",
    "links": "UR",
    "id": "ID",
    "notes": "N1",
}
POOLED = ("keywords", "issn", "addresses", "links", "notes")  # every tag counts, not just the first
REPEATED = ("AU", "A2", "KW", "UR", "N1")  # a line for each value; other tags have theirs joined
# What the tables of PubMed, Scopus, Embase, Web of Science, CNKI, Zotero and screening tools call them.
COLUMNS = {
    "title": " ".join(columns.TITLE),
    "authors": " ".join(columns.AUTHORS),
    "editors": "editors editor",
    "journal": "journal sourcetitle publicationtitle journal/book 期刊 source文献来源",
    "short_journal": "journalabbreviation abbreviatedsourcetitle",
    "year": " ".join(columns.YEAR),
    "citation": "citation source",
    "volume": "volume 卷 volume卷",
    "issue": "issue 期 period期",
    "pages": "pages pagestart startpage 页码 pagecount页码",
    "last_page": "pageend endpage",
    "abstract": " ".join(columns.ABSTRACT),
    "keywords": "keywords authorkeywords indexkeywords keywordsplus manualtags 关键词 keyword关键词",
    "type": "itemtype documenttype publicationtype srcdatabase来源库",
    "issn": "issn isbn",
    "language": "language languageoforiginaldocument",
    "addresses": "affiliations addresses correspondenceaddress organ单位",
    "publisher": "publisher",
    "pmcid": "pmcid",
    "links": "url link openurllink url网址",
    "id": "id recordid",
    "notes": "notes",
}
TYPES = {  # any other is JOUR
    "BOOK": "book editedbook bookwhole",
    "CHAP": "bookchapter booksection incollection inbook",
    "CONF": "conferencepaper conferenceproceedings proceedingspaper inproceedings conference 会议",
    "THES": "thesis dissertation dissertation/thesis phdthesis mastersthesis 硕士 博士",
    "RPRT": "report techreport",
}
TYPE_OF = {name: kind for kind, names in TYPES.items() for name in names.split()}
STAND_IN_TITLE = 150  # characters

LIST_MARKS, BARE_COMMA = r"[;；\n]", r",(?![^()]*\))"
PAGES = re.compile(r"(\w+) ?[-–]+ ?(\w+)")
INITIALS_LAST = re.compile(r"([^,]+?) ([A-Z]{1,3}|(?:[A-Z]\.-?){1,4})")  # Doe JA, or Doe J.A.
CITATIONS = [  # as PubMed and Embase write them
    re.compile(
        r"(?:\d+[.:] )?(?P<journal>[^.]+)\. (?P<year>\d{4})[^;.]*;(?P<volume>\w+)(?:\((?P<issue>[^)]+)\))?"
        r"(?::(?P<pages>[\w-]+))?"
    ),
    re.compile(
        r"(?P<journal>.+?) \((?P<year>\d{4})\)(?: (?P<volume>\w+))?(?::(?P<issue>[\w-]+))?"
        r"(?: \((?P<pages>[\w-]+)\))?"
    ),
]


def ris_entry(document: Document) -> Entry:
    """A record that was RIS is left as it was. Of any other, what RIS has no tag for goes into one note."""
    values, tags = document.reference or _table_reference(document)
    if tags is None:
        entry = [(tag, value) for tag, own in values.items() if tag != "TY" for value in own]
        return [("TY", next(iter(values.get("TY", ())), "") or "JOUR"), *entry]

    rest = {tag: filled for tag, own in values.items() if (filled := [v.strip() for v in own if v.strip()])}
    fields, taken, spelt = {}, set(), {plain_name(tag): tag for tag in reversed(rest)}
    for field in (*TAGS, "citation"):
        found = [spelt[name] for name in map(plain_name, tags.get(field, "").split()) if name in spelt]
        used = found if field in POOLED else found[:1]
        fields[field] = [value for tag in used for value in rest[tag]]
        if field not in ("doi", "citation"):  # their tags hold more than is taken from them
            taken.update(found if field in ("authors", "editors") else used)  # the others are short forms
    _complete(fields, document)

    entry = [("TY", TYPE_OF.get(plain_name("".join(fields["type"][:1])).replace(",", ""), "JOUR"))]
    for field, tag in TAGS.items():
        own = fields[field] if field == "abstract" else [" ".join(value.split()) for value in fields[field]]
        joint = "\n" if field == "abstract" else "; "
        entry += [
            (tag, value) for value in (own if tag in REPEATED else [joint.join(dict.fromkeys(own))]) if value
        ]
    said = {" ".join(value.split()) for _, value in entry} | {f"{document.doi} [doi]", document.pmid}
    others = [
        f"{tag}: {'; '.join(unsaid)}"
        for tag, own in rest.items()
        if tag not in taken and (unsaid := [line for v in own if (line := " ".join(v.split())) not in said])
    ]
    return entry + [("N1", " | ".join(others))] * bool(others)


def _complete(fields: dict[str, list[str]], document: Document) -> None:
    """Put the fields in the form that RIS wants, and fill the gaps from what the reader found."""
    for citation in filter(None, (form.match(text) for text in fields["citation"] for form in CITATIONS)):
        fields |= {name: [part] for name, part in citation.groupdict().items() if part and not fields[name]}
    if fields["year"] and (year := YEAR_IN_DATE.search(date := fields["year"][0])) and year[0] != date:
        fields["year"], fields["date"] = [year[0]], [date]
    if pages := PAGES.fullmatch("".join(fields["pages"])):
        first, last = pages.groups()
        shared = max(len(first) - len(last), 0) if last.isdecimal() else 0  # MEDLINE writes 947-55
        fields["pages"], fields["last_page"] = [first], [first[:shared] + last]
    for field in ("authors", "editors"):
        fields[field] = [person for names in fields[field] for person in _people(names)]
    keywords = _split(LIST_MARKS, "\n".join(fields["keywords"]))
    # Commas part keywords only where nothing else does: MeSH has `Colitis, Ulcerative`.
    fields["keywords"] = (
        _split(BARE_COMMA, keywords[0]) if len(keywords) == 1 else list(dict.fromkeys(keywords))
    )

    texts = [text for text in document.fields.values() if text != document.title] or document.segments
    if not fields["abstract"] and (text := join_text(texts)) not in fields["title"]:
        fields["abstract"] = [text]
    if not fields["title"]:  # a reference manager lists records by title, and takes blank ones for duplicates
        text = join_text(document.segments)
        fields["title"] = [document.title or text[:STAND_IN_TITLE] + "..." * (len(text) > STAND_IN_TITLE)]
    fields["doi"] = [document.doi]
    if document.pmid:  # RIS has no tag for it, and this is where reference managers look
        if not (fields["accession"] or fields["database"]):
            fields["accession"], fields["database"] = [document.pmid], ["PubMed"]
        if not any(link.rstrip("/").endswith(f"/{document.pmid}") for link in fields["links"]):
            fields["links"].append(f"https://pubmed.ncbi.nlm.nih.gov/{document.pmid}/")


def _people(names: str) -> Iterator[str]:
    """As `Doe, J.A.`, since a reference manager takes the last word of `Doe JA` for the surname."""
    people = _split(LIST_MARKS, names)
    if len(people) == 1:
        by_and = _split(" and ", names)
        by_comma = _split(",", re.sub(r"(?<=[A-Z]{2})\.\Z", "", names))  # PubMed ends the list with a stop
        have_initials = 2 * sum(bool(INITIALS_LAST.fullmatch(part)) for part in by_comma) > len(by_comma)
        if len(by_and) > 1 and all("," in person for person in by_and):
            people = by_and
        elif have_initials or (len(by_comma) > 2 and all(" " in part for part in by_comma)):
            people = by_comma  # and not the parts of one name, such as `van Dam, John A, Jr`
    for person in people:
        if found := INITIALS_LAST.fullmatch(person):
            initials = found[2] if "." in found[2] else ".".join(found[2]) + "."
            person = f"{found[1]}, {initials}"
        yield person


def _split(marks: str, text: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split(marks, text))))


def _table_reference(document: Document) -> Reference:
    """What a sheet hides, such as names, is left out: RIS cannot hide it."""
    hidden, values = hidden_columns(document.columns), {}
    for name, cell in document.columns.items():
        if cell is None or name in hidden or name == "sentences":
            continue
        values[name] = list(map(_text, cell if isinstance(cell, list) else [cell]))
    return Reference(values, COLUMNS)


def _text(cell: Any) -> str:
    text = json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else clean_text(str(cell))
    return "" if text == NO_ABSTRACT else WHOLE_NUMBER.sub("", text) if text[:-2].isdecimal() else text
