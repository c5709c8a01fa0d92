"""The tagged formats: how each marks a line and a record, and which of its tags hold what."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Dialect:
    name: str
    sign: str  # a pattern that tells the format
    line: str  # a pattern for the start of a line, with a group that is its tag
    first: str  # the tag that opens a record
    tags: dict[str, str]  # each field of `Records.reference` -> its tags, the preferred first
    ends: bool = False  # whether `ER` closes every record
    doubtful: str = "(?!)"  # like `line`, for tags that could also open a wrapped line of prose
    line_break: str = "\n"  # a space where lines are only ever broken to wrap them


# The patterns are wider than the standards, because word processors change spaces and dashes.
RIS = Dialect(
    "RIS",
    sign=r"^[ \t]*TY\s\s[-–]\s",
    line=r"\s*([A-Z][A-Z0-9]{1,4})\s\s[-–]",
    doubtful=r"(TY|ER|TI|T1|T2|AB|N2|DO|AU|A1|PY|JO|JF)\s[-–](?!\S)",
    first="TY",
    ends=True,
    tags={
        "title": "TI T1",
        "abstract": "AB N2",
        "authors": "AU A1",
        "year": "PY Y1 DA",
        "journal": "JF T2 JO JA J2",
        "doi": "DO L2 L3 M3",
        "pmid": "PM PMID",
        "id": "ID",
        "links": "UR",
        "notes": "N1 C3",
        "database": "DB DP",
        "accession": "AN ID",
        "custom2": "C2",
        "custom5": "C5",
    },
)
MEDLINE = Dialect(
    "MEDLINE",
    sign=r"^PMID[-–]\s*\d",
    line=r"(?=.{4}[-–])([A-Z][A-Z0-9]{1,3})\s*[-–]",
    first="PMID",
    line_break=" ",
    tags={
        "title": "TI TT BTI",
        "abstract": "AB",
        "other": "OAB",
        "authors": "AU FAU CN",
        "year": "DP",
        "journal": "JT TA",
        "doi": "AID LID",
        "pmid": "PMID",
    },
)
ENDNOTE = Dialect(
    "EndNote tagged",
    sign=r"^(?:%0|%[AT]) .*\n+%[A-Z+] ",
    line=r"(%[^\sa-z])(?!\S)",
    first="%0",
    tags={
        "title": "%T",
        "abstract": "%X",
        "authors": "%A",
        "year": "%D %8",
        "journal": "%J %B",
        "doi": "%R",
        "links": "%U",
        "notes": "%Z",
        "database": "%~ %W",
        "accession": "%M",
    },
)
WEB_OF_SCIENCE = Dialect(
    "Web of Science",
    sign=r"^FN (?:Clarivate|Thomson|ISI)|^PT [A-Z]\n+(?:AU|AF|BA|BE|CA|GP|TI|AN) ",
    line=r"(?!FN|VR|EF)([A-Z][A-Z0-9])(?!\S)",
    first="PT",
    ends=True,
    tags={
        "title": "TI",
        "abstract": "AB",
        "authors": "AU AF CA",
        "year": "PY EA",
        "journal": "SO",
        "doi": "DI",
        "pmid": "PM",
        "id": "UT",
    },
)
DIALECTS = (
    RIS,
    replace(RIS, sign=r"^TY\s[-–]\s", line=r"(TY|KW)\s+[-–]", doubtful=r"([A-Z][A-Z0-9])\s+[-–](?!\S)"),
    MEDLINE,
    ENDNOTE,
    WEB_OF_SCIENCE,
    Dialect(
        "RefWorks",
        sign=r"^RT \S.{0,40}\n+(?:SR|ID|A1|T1|YR|JF) ",
        line=r"(K1|LA|[ATU]\d\d?|PMC?ID|YR|JF|JO)(?!\S)",
        doubtful=r"(RT|SR|ID|FD|VO|vo|IS|SP|OP|AB|NO|PB|PP|ED|SN|AV|AD|AN|CL|CLC|SF|OT|LK|DO|CN|DB|DS|IP|RD|ST"
        r"|UL|SL|LL|CR|WT|WV|WP|OL|FU|CF|ER)(?!\S)",
        first="RT",
        tags={
            "title": "T1",
            "abstract": "AB",
            "authors": "A1",
            "year": "YR FD",
            "journal": "JF JO T2",
            "doi": "DO",
            "pmid": "PMID",
            "id": "ID",
            "links": "UL LK",
            "notes": "NO",
            "database": "DB",
            "accession": "AN",
        },
    ),
    Dialect(
        "NoteExpress",
        sign=r"^\{(?:Reference Type|Title)\} ?[:：]",
        line=r"\s*\{([^{}]{1,40})\} ?[:：]",
        first="Reference Type",
        tags={
            "title": "Title",
            "abstract": "Abstract",
            "authors": "Author",
            "year": "Year Date",
            "journal": "Journal",
            "doi": "DOI",
            "links": "URL",
        },
    ),
    Dialect(
        "CNKI text",
        sign=r"^(?:SrcDatabase-来源库|Title-题名)[:：]",
        line=r"([A-Z][A-Za-z]{1,20})-(?:[\u4e00-\u9fff]{1,10}|DOI|ISSN|ISBN|CN)[:：]",
        first="SrcDatabase",
        tags={
            "title": "Title",
            "abstract": "Summary",
            "authors": "Author",
            "year": "Year PubTime",
            "journal": "Source",
            "doi": "DOI",
        },
    ),
    Dialect(
        "Cochrane text",
        sign=r"^Record #\d+ of \d+\s*\nID: ",
        line=r"(Record) #\d+ of \d+|([A-Z]{2,3}):(?!\S)",
        first="Record",
        tags={
            "title": "TI",
            "abstract": "AB",
            "authors": "AU",
            "year": "YR",
            "journal": "SO",
            "doi": "DOI",
            "pmid": "PM",
            "id": "ID",
        },
    ),
    Dialect(
        "Ovid tagged",
        sign=r"^<\d+\.? ?>\s*\n[A-Z]{2}\s\s[-–]\s",
        line=r"(<)\d+\.? ?>|([A-Z][A-Z0-9]{1,3})\s\s?[-–](?!\S)",
        first="<",
        tags={
            "title": "TI",
            "abstract": "AB",
            "authors": "AU",
            "year": "YR DP SO",
            "journal": "JN SO",
            "doi": "DO",
            "pmid": "PM",
            "database": "DB ST",
            "accession": "UI AN",
        },
    ),
)
