"""A study as its YAML file states it."""

from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from medcls.errors import MedclsError
from medcls.files import user_path
from medcls.recipe.loading import parse_yaml
from medcls.recipe.schema import Section

Values = Annotated[list[str | None], Field(min_length=1)]
Levels = Annotated[dict[str, dict[str, Any] | None], Field(min_length=1)]


class PaperSection(Section):
    source: str = ""
    # By data.name: what tells the paper's data from a stand-in.
    test_sizes: dict[str, int] = Field(default_factory=dict)
    scores: Any = None
    classes: Any = None


class StudyFile(Section):
    title: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    axes: Annotated[dict[str, Values | Levels], Field(min_length=1)]
    tests: dict[str, dict[str, Any]] = Field(default_factory=dict)
    metric: Literal["accuracy", "micro_f1", "macro_f1", "weighted_f1", "ece"] = "accuracy"
    compare: str | None = None
    per_class: bool = False
    paper: PaperSection = PaperSection()


def shipped_studies() -> dict[str, Path]:
    folder = Path(str(resources.files("medcls.recipes")), "studies")
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def find_study(source: str | Path) -> Path:
    shipped, path = shipped_studies(), user_path(source)
    if path.is_file():
        return path
    if str(source) in shipped:
        return shipped[str(source)]
    raise MedclsError(f"{source} is neither a file nor a shipped study. Those are {', '.join(shipped)}.")


def read_study(path: Path) -> StudyFile:
    content = parse_yaml(path.read_bytes(), str(path))
    if not isinstance(content, dict) or "axes" not in content:
        raise MedclsError(f"{path} is not a study: it has no `axes`. For a recipe, use `medcls run`.")
    try:
        file = StudyFile.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"]
        if problem["loc"][0] == "axes":
            cause = "An axis is a list of a recipe key's values, or names that each hold recipe keys"
        elif problem["type"] == "extra_forbidden" and len(problem["loc"]) == 1:
            cause = f"A study holds {', '.join(StudyFile.model_fields)}; recipe keys go under settings"
        raise MedclsError(f"{path}: {'.'.join(map(str, problem['loc'][:2]))}: {cause}.") from None
    if file.compare and (file.compare not in file.axes or file.compare == "seed"):
        raise MedclsError(f"{path}: compare is {file.compare}; it should name an axis other than seed.")
    return file
