"""Try weights for `default`.

python -m scripts.constants.critiquing RUN [WEIGHTS ...]

RUN must have eval=valid. WEIGHTS is label,share,implied,passed. Each figure is success at 20.
"""

import itertools
import sys
from pathlib import Path

import pandas as pd

import hypersar
from hypersar.experiments.folder import RunFolder
from hypersar.experiments.simulation import SETTINGS, STYLES, Simulation
from hypersar.rules.critiques.base import Filter
from hypersar.rules.critiques.labels import ByLabels, LabelWeights
from scripts.common import Results

USERS = 200
GRID = list(itertools.product((0.5, 1), (0, 1), (0, 0.6, 1.2), (0, 0.3, 0.6)))

if __name__ == "__main__":
    folder = RunFolder(Path(sys.argv[1]))
    if folder.read_config()["eval"] != "valid":
        sys.exit("Settings are chosen on valid: give a run with eval=valid.")
    model, results = hypersar.load(folder.path).ranker, Results()
    simulation = Simulation(model, pd.read_parquet(folder.ranks), USERS)
    for weights in [None, *([tuple(map(float, text.split(","))) for text in sys.argv[2:]] or GRID)]:
        line = {"weights": str(weights or "filter")}
        for setting in SETTINGS:
            known = (model.scorer, simulation.visible(setting), model.histories)
            method = ByLabels(*known, LabelWeights(*weights)) if weights else Filter(*known)
            for style in STYLES:
                success = simulation.run(method, style, setting)[-1]["success"]
                line[f"{setting} {style}"] = round(100 * success, 1)
        results.add(line)
    results.show("LabelWeights of default", "Success at 20, in %.")
