"""`medcls study`: every run of the grid, and then the report.

The report covers only the runs of the latest command, whatever others the folder holds.
"""

import logging
from dataclasses import dataclass
from functools import partial

from medcls.files import write_json
from medcls.report.study_report import write_study_report
from medcls.report.table import markdown
from medcls.runs.folder import claim
from medcls.study import tables
from medcls.study.cell import Finished, run_cell
from medcls.study.comparisons import comparisons
from medcls.study.grid import Study
from medcls.study.results import Result, collect
from medcls.workers import Failure, run_jobs

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    results: list[Result]
    failures: dict[str, str]  # causes, by the run's name
    summary: str  # the table of scores, in Markdown


def run_study(study: Study, *, keep_models: bool = False, ray: str | None = None) -> Outcome:
    """Run what is not yet finished, and report on all that is. A failed run does not stop the others."""
    cells, work = study.cells, partial(run_cell, keep_model=keep_models)
    gpu = any(cell.recipe.device != "cpu" for cell in cells)
    with claim(study.folder, {"study": study.name}):
        ended: dict[int, Finished | Failure] = {}
        for index, outcome in run_jobs(work, cells, gpu=gpu, ray=ray):
            ended[index] = outcome
            state = f"failed. {outcome.cause}" if isinstance(outcome, Failure) else "finished."
            logger.info("%d of %d: %s %s", len(ended), len(cells), cells[index].name, state)
        in_order = [(cell, ended[index]) for index, cell in enumerate(cells)]
        failures = {cell.name: end.cause for cell, end in in_order if isinstance(end, Failure)}
        results = collect(study, [(cell, end) for cell, end in in_order if isinstance(end, Finished)])
        return Outcome(results, failures, _report(study, results, failures) if results else "")


def _report(study: Study, results: list[Result], failures: dict[str, str]) -> str:
    from medcls.study import figures  # matplotlib is slow to import

    scores = tables.scores(study, results)
    shown = [scores, *comparisons(study, results)]
    shown += [tables.classes(study, results)] if study.file.per_class else []
    backbones = dict.fromkeys(filter(None, (result.metrics["backbone"] for result in results)))
    facts = {
        "Runs": f"{len(study.cells) - len(failures)} of {len(study.cells)} finished",
        "Backbones": ", ".join(backbones),
        "Overrides": " ".join(f"{key}={value}" for key, value in study.overrides.items()),
    }
    notes = [f"{name} failed: {cause}" for name, cause in failures.items()]
    if any(result.metrics["split"] == "dev" for result in results):
        notes.append("Some scores come from the dev file, which also chose the checkpoint.")
    if any(result.metrics.get("left_out") for result in results):
        notes.append("Test records that a run's training data also holds were left out (left_out).")
    write_study_report(
        study.folder,
        title=study.file.title or study.name,
        facts=facts,
        notes=notes,
        tables=shown,
        runs=tables.runs(study, results),
        csv_only=[tables.means(study, results)],
        sizes=figures.size_plots(study, results),
        losses=figures.loss_plots(study, results),
        distributions=figures.distributions(results),
    )
    every = [{"run": dict(zip(r.place, r.labels(r.place), strict=True)), **r.metrics} for r in results]
    write_json(study.folder / "metrics.json", every)
    logger.info("report.html, report.md and the tables are in %s.", study.folder)
    return markdown(scores)
