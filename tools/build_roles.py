"""Rebuilds `roles`, the model that ships in the package. medcls/roles/model_card.md names its data.

python tools/build_roles.py TRIALS --texts FILE ... --held-out FILE ...

TRIALS is a folder with train.txt and dev.txt in the PubMed RCT format. The runs are made in runs/.
"""

import argparse
import json
import shutil
from collections.abc import Iterable
from itertools import compress
from pathlib import Path

import medcls
from medcls.cli.console import show_messages
from medcls.data import Document, read
from medcls.data.seen import Seen
from medcls.export import export_model
from medcls.families.saved import ROLES
from medcls.files import remove

FEWEST_SENTENCES = 3  # a shorter record is seldom an abstract


def abstracts(paths: Iterable[Path]) -> list[Document]:
    found = (document for path in paths for document in read(path, abstracts=True))
    return list({document.segments: document for document in found if document.segments}.values())


def gather(texts: list[Path], held_out: list[Path], out: Path) -> None:
    """Write the abstracts of `texts`, without any that is in `held_out` or is a near-copy of one there."""
    found = [document for document in abstracts(texts) if len(document.segments) >= FEWEST_SENTENCES]
    kept = list(compress(found, ~Seen.of_texts(abstracts(held_out)).holds(found)))
    out.parent.mkdir(exist_ok=True)
    out.write_text("".join(json.dumps({"sentences": d.segments}) + "\n" for d in kept), encoding="utf-8")
    print(f"{len(kept):,} abstracts to learn from; {len(found) - len(kept):,} more are held out.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=Path)
    parser.add_argument("--texts", type=Path, nargs="+", required=True, help="abstracts without labels")
    parser.add_argument("--held-out", type=Path, nargs="+", required=True, help="abstracts never to learn")
    given = parser.parse_args()
    show_messages()

    gather(given.texts, given.held_out, unlabelled := Path("runs/roles_unlabelled.jsonl"))
    data = {"data.train": given.trials / "train.txt", "data.dev": given.trials / "dev.txt"}
    data |= {"data.fraction": 1}
    medcls.run("pubmed_rct_quick", data | {"out": "runs/roles_teacher"})
    remove(teacher := Path("runs/roles_teacher_int8"))
    export_model("runs/roles_teacher", teacher, int8=True)  # it labels faster
    medcls.run("pubmed_rct_ngrams", data | {"teacher": teacher, "data.unlabelled": unlabelled})
    shutil.copytree("runs/pubmed_rct_ngrams/model", ROLES, dirs_exist_ok=True)
    print(f"Now score {ROLES}, and bring its card up to date.")


if __name__ == "__main__":
    main()
