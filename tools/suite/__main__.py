"""Few-label accuracy on seven tasks, as in docs/results.md. The steps, in order:

    python -m tools.suite draw runs/suite --data DATA
    OMP_NUM_THREADS=1 python -m tools.suite train runs/suite
    python -m tools.suite validation runs/suite
    OMP_NUM_THREADS=1 PEER -m tools.suite.with_setfit runs/suite/setfit runs/suite/draws/*-1
    python -m tools.suite test runs/suite

DATA holds kuake_qic/, and a train.csv and a test.csv in suite/TASK/ for each other task. PEER is a Python
that has setfit. The third step compares ways of blending, and runs no model. To try a backbone, run `train`
with `--methods probe backbone=NAME` in a folder of its own.

"Prompt" and "probe" are the members of `auto`, so the prompt's time leaves out its frozen layers. Fine-tuning
is head=linear with the prompt's settings. Each peer gets a temperature and its best prior_correction from the
validation rows. SetFit 1.2 has its paper's 20 rounds of pairs and its default rate.
"""

import argparse
from pathlib import Path

from medcls.cli.console import show_messages
from medcls.recipe import parse_overrides
from tools.suite.draws import write_draws
from tools.suite.scores import collect, score_tests, tables
from tools.suite.train import METHODS, train


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=("draw", "train", "validation", "test"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("overrides", nargs="*", help="recipe keys for every run, as KEY=VALUE")
    parser.add_argument("--data", type=Path, help="holds kuake_qic/ and suite/")
    parser.add_argument("--draws", nargs="+", default=["*"], help="patterns, such as 'covid_q-64-*'")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["auto", "fine-tuning", "tfidf"])
    parser.add_argument(
        "--study", default="all", help="a name for these runs, so that several can go at once"
    )
    given = parser.parse_intermixed_args()
    show_messages()
    if given.step == "draw":
        write_draws(given.data, given.folder / "draws")
    elif given.step == "train":
        draws = [draw for pattern in given.draws for draw in sorted(given.folder.glob(f"draws/{pattern}"))]
        print(
            train(
                draws, given.methods, given.folder / "studies" / given.study, parse_overrides(given.overrides)
            )
        )
    else:
        for pattern in given.draws if given.step == "test" else ():
            score_tests(given.folder, pattern)
        results = collect(given.folder, given.step)
        shown = [draw for draw in results["auto"] if any(map(Path(draw).match, given.draws))]
        print(tables(results, shown))


if __name__ == "__main__":
    main()
