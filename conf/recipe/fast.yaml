# @package _global_
defaults:
  - tuned
  - _self_

recipe_name: fast
emb:
  training_words: 40000
train:
  epochs: 3
  select: false
  lr: 0.06
  average_epochs: 0.5
