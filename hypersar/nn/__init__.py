"""HyperSaR's layer and losses, for models of your own in PyTorch Geometric."""

from hypersar.nn.convolution import HyperSaRConv
from hypersar.nn.hypergraph import HypergraphData, LogData, to_pyg
from hypersar.nn.losses import cim_loss, ql_loss

__all__ = ["HyperSaRConv", "HypergraphData", "LogData", "cim_loss", "ql_loss", "to_pyg"]
