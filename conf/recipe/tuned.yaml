# @package _global_
recipe_name: tuned
text:
  max_keywords: 100000
  min_count: 2
  phrases: true
  correct_spelling: true
  embed_unseen: true
train:
  lr: 0.03
  weight_decay: 0.1
  epochs: null
  select: true
  max_epochs: 40
  check_every: 2
  patience: 2
  batch_size: null
  steps_per_epoch: 16
  average_epochs: 3.0
