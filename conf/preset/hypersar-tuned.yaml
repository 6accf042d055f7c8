# @package _global_
signals: [text, clicks, neighbours, content, popularity, own, events, visit]
model:
  dim: 128
  init_std: 0.1
  input_weight: 0.0
  edge_dropout: 0.0
  pooling: 0.5
  keyword_doubt: 10.0
  ql_weight: 0.003
  ql_rows: 128
  negatives: 512
  group_size: 512
  negative_power: 0.75
  pair_power: 0.5
  rec_weight: 1.5
  gates: true
  user_dropout: 0.3
  residual_dropout: 0.2
  cosine: true
  rec_temperature: null
  search_temperature: 0.13
  prior: 0.5
  prior_boost: 0.05
  whitening: null
  memory: true
  content: true
  item_dropout: 0.3
  order: null
  history_dropout: 0.1
