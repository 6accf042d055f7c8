"""An ordered epoch, with the same rows over ten times the items.

python -m scripts.speed.order
"""

import time

import numpy as np

from hypersar.data.sources.table import from_frame
from hypersar.training.allocator import own_process, recycled_memory
from hypersar.training.distributed import Processes
from hypersar.training.epochs import Epochs
from hypersar.training.fitting import Fitting
from hypersar.training.trainer import Trainer
from scripts.common import Results, settings_for
from scripts.generate.log import generate

ROWS, ITEMS, EPOCHS = 200_000, (12_000, 120_000), 3


def trainer_of(users, items):
    log = generate(ROWS, users, items).drop(columns="query").assign(time=np.arange(ROWS))
    settings, alone = settings_for("data=table", "emb=random"), Processes.alone("cpu")
    fitting = Fitting(settings, from_frame(log, None, settings.data), Epochs(settings.train, alone))
    model = fitting.build(fitting.corpus(fitting.dataset.log), {"order": True})
    return Trainer(model, settings.train, alone)


def seconds(trainer, epoch):
    start = time.perf_counter()
    trainer.epoch(epoch)
    return time.perf_counter() - start


if __name__ == "__main__":
    own_process()
    results = Results()
    for rows_each in (10, 100):
        trainers = [trainer_of(ROWS // rows_each, items) for items in ITEMS]
        with recycled_memory():
            times = [[seconds(one, epoch) for one in trainers] for epoch in range(1, EPOCHS + 1)]
        few, many = np.median(times, axis=0)
        chosen = " / ".join(f"{one.model.item_count:,}" for one in trainers)
        line = {"rows a user": str(rows_each), "items with rows": chosen}
        results.add(line | {"few, s": few, "many, s": many, "ratio": many / few})
    results.show("An ordered epoch", f"{ROWS:,} rows; catalogues of {ITEMS}.")
