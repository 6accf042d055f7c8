import copy
import gc
import logging
from functools import cache
from types import SimpleNamespace

import hydra
import pytest
from hypothesis import settings

import hypersar
from hypersar.cli import main
from tests.helpers import SHARED

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_finish():
    # The collector would otherwise walk all of PyTorch's modules again and again.
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _configs_composed_once():
    """Composing takes longer than most of the tests' fits."""
    composed = cache(lambda name, *overrides: hydra.compose(name, list(overrides)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "hypersar.api.hydra_config.compose",
            lambda name, overrides: copy.deepcopy(composed(name, *overrides)),
        )
        yield


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HYPERSAR_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HYPERSAR_DATA", str(SHARED.resolve()))
        yield
    logging.getLogger("hypersar").handlers.clear()


@pytest.fixture
def cli(capsys):
    """Run the command in this process. An exception that is not an exit fails the test."""

    def run(*arguments):
        code = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture
def warned():
    messages, handler = [], logging.Handler(logging.WARNING)
    handler.emit = lambda record: messages.append(record.getMessage())
    logging.getLogger("hypersar").addHandler(handler)
    yield messages
    logging.getLogger("hypersar").removeHandler(handler)


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory, _own_folders):
    folder = tmp_path_factory.mktemp("demo") / "run"
    main(["train", "data=demo-tastes", "train.epochs=8", f"out={folder}"])
    assert hypersar.load(folder).ranker.rerankers.keys() == {"rec", "search"}
    return folder


@pytest.fixture(scope="session")
def demo_model(demo_run):
    return hypersar.load(demo_run)


@pytest.fixture(scope="module")
def _brief_reranker():
    """For tests that need a trained reranker, but not a good one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hypersar.training.reranker.MOST_STEPS", 20)
        patch.setattr("hypersar.training.reranker.MOST_REQUESTS", 1500)
        yield
