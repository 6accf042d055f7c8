# @package _global_
defaults:
  - hypersar-tuned
  - _self_

# Only a reranker uses neighbours.
signals: [text, clicks, content, popularity, own, events, visit]
model:
  dim: 64
  layers: 1
  negatives: 256
  ql_weight: 0.0
