"""What `medcls evaluate --against` says and writes of a comparison."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from medcls.comparison import CHANGES
from medcls.data.spreadsheets import write_rows
from medcls.files import atomic

ROWS_SHOWN, TEXT_SHOWN = 5, 60  # of each kind of change; characters
COLUMNS = ("place", "id", "text", "label", "change", "model", "model_score", "against", "against_score")


def write_changes(comparison: Mapping[str, Any], path: Path) -> None:
    rows = [{name: _cell(value) for name, value in row.items()} for row in comparison["changed"]]
    header = list(rows[0] if rows else COLUMNS)
    with atomic(path) as scratch:
        write_rows([header, *(list(row.values()) for row in rows)], scratch)


def comparison_summary(comparison: Mapping[str, Any]) -> str:
    scores, width = comparison["scores"], max(map(len, comparison["scores"]))
    lines = [
        f"{comparison['model']} against {comparison['against']}, on {comparison['count']:,} texts of "
        f"{comparison['file']}",
        f"{'':{width}}   model  against  difference  95% interval",
    ]
    for name, score in scores.items():
        low, high = score["interval"]
        lines.append(
            f"{name:{width}}  {score['model']:.4f}   {score['against']:.4f}     {score['difference']:+.4f}  "
            f"{low:+.3f} to {high:+.3f}"
        )
    if comparison["ranked_label"] is not None:
        lines.append(f"auc and average_precision are for ranking by {comparison['ranked_label']}.")
    if comparison["unreadable"]:
        lines.append(f"{comparison['unreadable']:,} more were not scored: a model cannot read their script.")
    return "\n".join([*lines, *_changes(comparison), _verdict(comparison)])


def _changes(comparison: Mapping[str, Any]) -> Iterator[str]:
    if not (changed := comparison["changed"]):
        yield "No answer changed."
        return
    counts = ", ".join(f"{count:,} {change}" for change, count in comparison["changes"].items() if count)
    yield f"Changed answers: {counts}."
    shown = [row for change in CHANGES for row in [r for r in changed if r["change"] == change][:ROWS_SHOWN]]
    for row in shown:
        text = row["text"][:TEXT_SHOWN] + "..." * (len(row["text"]) > TEXT_SHOWN)
        label, now, before = (_cell(row[key]) for key in ("label", "model", "against"))
        place = row["place"].rpartition(", ")[2]
        yield f"  {row['change']:7} {place}: {before} -> {now}, labelled {label}: {text!r}"
    if len(shown) < len(changed):
        yield f"  and {len(changed) - len(shown):,} more, which --changes FILE writes too."


def _verdict(comparison: Mapping[str, Any]) -> str:
    intervals = {name: score["interval"] for name, score in comparison["scores"].items()}
    sides = {
        "ahead": [name for name, (low, _) in intervals.items() if low > 0],
        "behind": [name for name, (_, high) in intervals.items() if high < 0],
    }
    if said := [f"{side} on {' and '.join(names)}" for side, names in sides.items() if names]:
        return f"{comparison['model']} is {'; '.join(said)}, by more than chance."
    return "These rows do not show that either model is better: every interval includes 0."


def _cell(value: Any) -> Any:
    return "|".join(value) or "-" if isinstance(value, list) else value
