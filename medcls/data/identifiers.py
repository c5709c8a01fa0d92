"""Columns that say which record a row is, or whose."""

import re
from collections.abc import Sequence

from medcls.data.columns import FEW_ROWS, ID, Row, column_values, count_words, find, plain_name

NUMBER = r"(id|ids|no|nr|num|number|code|key|identifier|name|#|编号|编码|号|号码|序号|标识|姓名)"
PERSON = r"(patient|participant|person|患者|病人|受试者|患儿)"
CASE = r"(subject|case|病例|病案|病历)"
# Those that name a person come first, since one person can have several cases or stays.
GROUPS = (
    re.compile(
        rf"(unique|anon|anonymi[sz]ed|study)?({PERSON}|subject|subj|pat|pt){NUMBER}|u?subjid|pid|mrn{NUMBER}?"
        rf"|(medicalrecord|hospital|nhs|chart){NUMBER}|(病案|病历|就诊卡|身份证){NUMBER}"
    ),
    re.compile(rf"({CASE}|admission|hadm|住院|门诊){NUMBER}"),
)
NAME_WORDS = 4  # in a person's name
UNKNOWN = frozenset(("na", "n/a", "#n/a", "nan", "null", "none", "unknown", "-", "?", "无", "未知", "不详"))


def id_column(rows: Sequence[Row], columns: Sequence[str]) -> str | None:
    """The first column named as an id that tells the rows apart."""
    named = [column for name in ID if (column := find(columns, [name]))]
    for column, values in column_values(rows, named).items():
        if 2 * len(set(values)) > len(values):
            return column
    return None


def group_columns(rows: Sequence[Row], columns: Sequence[str], *, has_label: bool) -> list[str]:
    """The columns that name a patient, subject or case, the broadest first."""
    plain = {column: re.sub(r"[.:：]|[(（].*[)）]", "", plain_name(column)) for column in columns}
    people, cases = ([column for column in columns if kind.fullmatch(plain[column])] for kind in GROUPS)
    bare = [column for column in columns if re.fullmatch(f"{PERSON}|{CASE}", plain[column])]
    bare = [
        column
        for column, values in column_values(rows, bare).items()
        if _holds_ids(set(values), bool(re.fullmatch(PERSON, plain[column])), has_label)
    ]
    return [*people, *bare, *cases]


def _holds_ids(distinct: set[str], of_people: bool, has_label: bool) -> bool:
    """A column `subject` may hold topics, `case` yes and no, and `patient` what the patient said."""
    if len(distinct) <= 2 or 2 * sum(count_words(value) > NAME_WORDS for value in distinct) > len(distinct):
        return False
    are_codes = 2 * sum(bool(re.search(r"\d", value)) for value in distinct) > len(distinct)
    return are_codes or of_people or (has_label and len(distinct) > FEW_ROWS)
