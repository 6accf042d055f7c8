import numpy as np
import pytest
import torch

from hypersar.data.sources import load_dataset
from hypersar.training.device_products import DevicePanels, scoring_on
from hypersar.util.products import Panels
from tests.helpers import DEVICES, held_out, needs_cuda, settings_for

VECTORS = np.random.default_rng(0).standard_normal((300, 17), np.float32)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("lines", [1, 24])
def test_a_product_of_any_number_of_lines_is_right(device, lines):
    product = DevicePanels(VECTORS, 24, torch.device(device)).times(VECTORS[:lines])
    np.testing.assert_allclose(product, VECTORS[:lines] @ VECTORS.T, atol=1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_a_difference_in_the_last_bit_is_noticed(device):
    # With one factor that is not zero, every order of summing gives the same.
    vectors = VECTORS * np.eye(17, dtype=np.float32)[np.arange(300) % 17]
    panels = DevicePanels(vectors, 24, torch.device(device))
    assert panels.rounds_as(Panels(vectors))
    vectors[5, 5] = np.nextafter(vectors[5, 5], np.float32(np.inf))
    assert not panels.rounds_as(Panels(vectors))


@needs_cuda
def test_ranks_on_the_gpu_are_those_served(demo_model):
    served, dataset = demo_model.ranker, load_dataset(settings_for().data)
    moved = scoring_on(torch.device("cuda"), served)
    assert held_out(moved, dataset)[0].equals(held_out(served, dataset)[0])
    assert isinstance(served.scorer.panels, Panels)
