"""Write the `horizon` suite, or unseen cases of the same difficulty.

python scripts/make_horizon.py                      # datasets_src/horizon, as it is released
python scripts/make_horizon.py --seed 7 --out mine  # then: callproof --suite ./mine
"""

import argparse
import json
from pathlib import Path

from horizon.cases import case_at
from horizon.domains import DOMAINS

ROOT = Path(__file__).resolve().parents[1]
RELEASED_SEED = 1
# How many cases each domain has at each level. The deepest are long to run, and so are fewer.
LEVELS = {2: 4, 4: 4, 8: 4, 16: 4, 32: 4, 64: 4, 128: 4, 256: 2, 384: 2, 512: 2}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=RELEASED_SEED)
    parser.add_argument("--out", type=Path, default=ROOT / "datasets_src" / "horizon")
    parser.add_argument("--each", type=int, help="cases for each level and domain")
    options = parser.parse_args()
    if options.seed != RELEASED_SEED and options.out == parser.get_default("out"):
        parser.error("another seed needs --out, so that the bundled suite stays as it is")
    options.out.mkdir(parents=True, exist_ok=True)
    for level, usual in LEVELS.items():
        rows = (
            case_at(domain, level, f"H{level}-{domain.name}-{number}", options.seed)
            for number in range(1, (options.each or usual) + 1)
            for domain in DOMAINS
        )
        text = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
        (options.out / f"level-{level:03d}.jsonl").write_text(text, "utf-8", newline="\n")
    print(f"Wrote {len(LEVELS)} levels to {options.out}")


if __name__ == "__main__":
    main()
