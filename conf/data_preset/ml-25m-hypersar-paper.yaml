# @package model
layers: 3
edge_dropout: 0.3
ql_weight: 0.01
