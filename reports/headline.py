"""Print the README's table: three methods on random scenes that need nothing but this repository.

python reports/headline.py
"""

import tempfile
from pathlib import Path

from quality import DECIMALS, cells, scored
from speed import table

from polarcore.simulate.record import write_session
from polarcore.simulate.variety import random_scene

SEEDS = range(7000, 7006)  # nothing was fitted or tuned on these


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        sessions = [write_session(random_scene(seed), Path(folder, "scenes", str(seed))) for seed in SEEDS]
        rows = [
            [method, *cells([scored(session, Path(folder, "results"), method) for session in sessions])]
            for method in ("reversal", "paper", "temporal")
        ]
    print(table(["Method", *DECIMALS], rows))


if __name__ == "__main__":
    main()
