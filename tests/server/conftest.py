import re
import subprocess
from contextlib import contextmanager

import pandas as pd
import pytest

from hypersar.data import demo
from tests.helpers import command, quick_fit

SCRIPT_TITLE = "<script>window.hit = 1</script><img src=x onerror='window.hit = 1'> Trio"


@contextmanager
def serving(*runs):
    arguments = command("serve", *runs, "--port", "0")
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stderr.readline())[0]
        finally:
            server.terminate()


@pytest.fixture(scope="package")
def url(demo_run, tmp_path_factory):
    """A real server of the demo run, and of a second model that has markup in a title."""
    log, catalogue = demo.generate_tastes()
    catalogue = pd.concat([catalogue, pd.DataFrame({"item": ["odd"], "title": [SCRIPT_TITLE]})])
    second = tmp_path_factory.mktemp("served") / "second"
    quick_fit(log, items=catalogue).save(second)
    with serving(demo_run, second) as address:
        yield address
