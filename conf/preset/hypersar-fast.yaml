# @package model
defaults:
  - hypersar-tuned
  - _self_

dim: 64
layers: 1
negatives: 256
