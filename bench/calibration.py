"""Whether what the built-in model says of its own certainty holds on the test split.

Usage: scripts/bench calibration [MANIFEST [MODEL]]
"""

import sys
from pathlib import Path

from harness import hotseat_json, print_table
from real_programs import manifest_and_model, read_table


def count_unusual(manifest: Path, model: Path) -> str:
    programs = {row["program"] for row in read_table(manifest) if row["split"] == "test"}
    unusual = sum(bool(hotseat_json("predict", "--model", model, program)["confidence"]["unusual"])
                  for program in programs)
    return f"{unusual} of {len(programs)}"


def main() -> None:
    manifest, model = manifest_and_model(sys.argv[1:])
    check = hotseat_json("eval", "--model", model, manifest)["calibration"]
    if not check:
        sys.exit(f"{model} is not calibrated: train it with --folds")
    runs = check["runs"]
    print_table([f"The top 10 %, in {runs} runs", "Stated", "Found"], [
        ["Mean coverage", f"{100 * check['expected']:.1f} %", f"{100 * check['covered']:.1f} %"],
        ["Runs in the 95 % interval", f"{0.95 * runs:.1f}", check["within_interval"]],
        ["Runs in the 50 % interval", f"{0.5 * runs:.1f}", check["within_quartiles"]],
        ["Mean width of the 95 % interval", f"{100 * check['interval_width']:.0f} points", ""],
        ["Programs called unlike the training ones", count_unusual(manifest, model), ""],
    ])
    step = 100 // len(check["chances"])
    print_table(["Chance of being hot", "Functions", "Stated", "Found"],
                [[f"{index * step} to {(index + 1) * step} %", f"{count:,}",
                  f"{100 * chances['expected_hot'] / count:.0f} %",
                  f"{100 * chances['hot'] / count:.0f} %"]
                 for index, chances in enumerate(check["chances"])
                 if (count := chances["functions"])])


if __name__ == "__main__":
    main()
