"""How often the nearest heading has the right role, with a tenth of NLM's rows hidden at a time.

python tools/measure_headings.py [NLM_FILE]
"""

import random
import sys
from pathlib import Path

from medcls.pubmed.heading_map import HeadingMap, read_heading_map

FOLDS = 10
THRESHOLDS = (0.0, 0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9)


def main(path: Path | None) -> None:
    roles = read_heading_map(path).roles
    headings = random.Random(0).sample(list(roles), len(roles))
    outcomes = []
    for fold in range(FOLDS):
        hidden = set(headings[fold::FOLDS])
        rest = HeadingMap({heading: role for heading, role in roles.items() if heading not in hidden})
        outcomes += [(rest.match(h).similarity, rest.match(h).role == roles[h]) for h in hidden]
    print(f"{len(roles):,} distinct headings\n")
    print("| Least similarity | Hidden headings mapped | Right, of those mapped |\n|---|---|---|")
    for threshold in THRESHOLDS:
        if mapped := [right for similarity, right in outcomes if similarity >= threshold]:
            print(
                f"| {threshold:.2f} | {len(mapped) / len(outcomes):.1%} | {sum(mapped) / len(mapped):.1%} |"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
