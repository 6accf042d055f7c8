"""The wheel has everything, and works away from the checkout."""

import json
import subprocess
import sys
import zipfile

from tests.helpers import ROOT, run_command


def test_a_wheel_trains_elsewhere(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    for source, packed in (("conf", "hypersar/conf"), ("hypersar", "hypersar")):
        for file in (ROOT / source).rglob("*.*"):
            if "__pycache__" not in file.parts:
                assert (site / packed / file.relative_to(ROOT / source)).is_file()
    # A change that only the wheel's own configs have shows that they are the ones read.
    (site / "hypersar/conf/data/demo.yaml").write_text("name: packed\nloader: demo\n")
    # Its kernels are compiled anew, which optimising them would only prolong.
    job = "train", "data=demo", "model=popular", "out=run"
    run_command(*job, cwd=tmp_path, PYTHONPATH=str(site), NUMBA_OPT="0")
    assert json.loads((tmp_path / "run/metrics.json").read_text())["about"]["data"] == "packed"
