name: jsr
dim: 64
init_std: 0.015625
language_weight: 0.01
prior: 1.0
