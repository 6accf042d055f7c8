"""An epoch beside four busy loops.

python -m scripts.speed.busy [key=value ...]
"""

import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from scripts.common import Results, measured_run

LOOPS, LONGEST_SECONDS = 4, 900
LOOP = f"import time\nend = time.time() + {LONGEST_SECONDS}\nwhile time.time() < end: pass"


def epoch_seconds(**environment):
    with tempfile.TemporaryDirectory() as folder:
        job = ["recipe=fast", "emb=random", "signals=[]", "eval=none", *sys.argv[1:]]
        metrics = measured_run(Path(folder) / "run", *job, **environment)[1]
    return median(metrics["timing"]["epoch_seconds"])


if __name__ == "__main__":
    line, results = {"quiet": epoch_seconds()}, Results()
    with ExitStack() as stack:
        for _ in range(LOOPS):
            # In a session of its own, a loop gets a full share of the scheduler.
            loop = subprocess.Popen([sys.executable, "-c", LOOP], start_new_session=True)
            stack.enter_context(loop)
            stack.callback(loop.kill)
        line |= {"busy": epoch_seconds(), "busy, one thread": epoch_seconds(OMP_NUM_THREADS="1")}
    results.add(line | {"× one thread": line["busy"] / line["busy, one thread"]})
    results.show("A busy machine", "Seconds for an epoch of recipe=fast.")
