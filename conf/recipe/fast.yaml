# @package _global_
defaults:
  - tuned
  - _self_

recipe_name: fast
train:
  epochs: 4
  steps_per_epoch: 30
  average_epochs: 0.5
