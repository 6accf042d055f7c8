name: lightgcn
dim: 64
init_std: 0.015625
layers: 2
edge_dropout: 0.1
