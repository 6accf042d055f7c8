name: fm
dim: 64
init_std: 0.015625
