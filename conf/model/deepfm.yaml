name: deepfm
dim: 64
init_std: 0.015625
hidden: 64
dropout: 0.2
mlp_scale: 0.015625
