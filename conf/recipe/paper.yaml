# @package _global_
recipe_name: paper
text:
  max_keywords: 2000
  min_count: 1
  phrases: false
  correct_spelling: false
  embed_unseen: false
train:
  lr: 0.001
  weight_decay: 0.0
  epochs: 100
  select: false
  max_epochs: 300
  check_every: 5
  patience: 3
  batch_size: 1024
  steps_per_epoch: 200
  average_epochs: 0.0
