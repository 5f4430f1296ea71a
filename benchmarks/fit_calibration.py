"""Fit the calibration that comes with the English default, on the fitting half of SQuAD 2.0 dev."""

import argparse
import json
import tempfile
from pathlib import Path

from halves import fitting_sets
from peers import MODEL

from quoth.calibration import calibrate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
sets = list(fitting_sets(parser.parse_args().data).values())

with tempfile.TemporaryDirectory() as scratch:
    result = calibrate(sets, scratch, model=MODEL, search_decoding=False)
    calibration = json.loads(Path(scratch, "quoth.json").read_text())["calibration"]
folder = Path(__file__).parents[1] / "src/quoth/reader/calibrations"
folder.mkdir(exist_ok=True)
(folder / f"{calibration['reader']['weights']}.json").write_text(json.dumps(calibration) + "\n")
print(json.dumps(result, indent=2))
