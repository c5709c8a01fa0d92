"""What exports share, whichever engine runs them."""

from pathlib import Path

import numpy as np

from medcls.errors import MedclsError
from medcls.inference.prompting import TOKENIZER_FILE, PromptScorer
from medcls.prompts.encoding import Prompter


class ExportScorer(PromptScorer):
    def __init__(self, folder: Path, names: tuple[str, ...], prompter: Prompter, label_count: int) -> None:
        """`names` are the engine's files."""
        self.prompter, self.label_count = prompter, label_count
        self.files = {}
        for path in (folder / name for name in (*names, TOKENIZER_FILE)):
            if path.is_symlink():
                raise MedclsError(
                    f"{path} is a link, and an export must hold its files. Copy it with `cp -rL`."
                )
            if not path.is_file() or not path.stat().st_size:
                raise damaged(path, "missing or empty")
            self.files[path.name] = np.memmap(path, mode="r")  # takes no memory, and outlives deletion

    def save(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).write_bytes(content.data)
        if self.probe:
            self.probe.save(folder)


def damaged(path: Path, cause: object) -> MedclsError:
    summary = " ".join(str(cause).split())[-200:]  # the engines put their stack traces first
    return MedclsError(f"{path} is damaged ({summary}). Copy or export the model again.")
