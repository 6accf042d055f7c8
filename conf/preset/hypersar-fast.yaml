# @package _global_
defaults:
  - hypersar-tuned
  - _self_

model:
  dim: 64
  layers: 1
  negatives: 256
