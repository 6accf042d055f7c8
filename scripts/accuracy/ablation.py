"""What each part of the `tuned` model is worth on valid.

python -m scripts.accuracy.ablation [key=value ...]
"""

import sys
from pathlib import Path

from scripts.common import Results, fit, headline, load, score

CHANGES = {
    "tuned": "",
    "tuned, another seed": "seed=1",
    "one negative (BPR)": "model.negatives=1 model.group_size=1",
    "no popularity prior": "model.prior=0 model.prior_boost=0",
    "no whitening": "model.whitening=0",
    "no query memory": "model.memory=false",
    "dot products, so no prior, memory or whitening": "model.cosine=false model.memory=false "
    "model.prior=0 model.prior_boost=0 model.whitening=0",
    "no graph": "model.layers=0",
    "layer 0 in the mean": "model.input_weight=1",
    "no item content": "model.content=false",
    "no gates": "model.gates=false",
    "no user dropout": "model.user_dropout=0",
    "equal row weights": "model.pair_power=0 model.rec_weight=1",
    "the paper's 2,000 words": "text.phrases=false text.max_keywords=2000",
    "no weight averaging": "train.average_epochs=0",
    "no QL": "model.ql_weight=0",
    "64 dimensions": "model.dim=64",
}

if __name__ == "__main__":
    base = [
        "train.epochs=10",
        "train.select=false",
        "model.whitening=0.2",
        "signals=[]",
        *sys.argv[1:],
        "eval=valid",
    ]
    (dataset, part), results = load(*base), Results(Path("runs/ablation.json"))
    for name, change in CHANGES.items():
        model = fit(dataset, *base, *change.split())
        results.add({"change": name} | headline(score(model.ranker, dataset.only(part))))
    results.show("Ablation", "Each line changes one thing. On valid.")
