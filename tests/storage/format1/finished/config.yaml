data:
  seed: 0
  path: FIXTURES/log.csv
  items: FIXTURES/items.csv
  min_rating: null
  time_format: null
  columns:
    user: user
    item: item
    query: query
    time: time
    rating: rating
    text: text
    title: title
  name: table
  loader: table
emb:
  name: null
  path: null
  pooling: mean
  layers: all
  components: 128
  label: random
  loader: null
keyphrases:
  count: 235
  min_pmi: 2.0
  path: null
eval: test
seed: 0
device: auto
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
  max_epochs: 4
  check_every: 2
  patience: 2
  batch_size: null
  steps_per_epoch: 16
  average_epochs: 3.0
model:
  name: hypersar
  dim: 4
  init_std: 0.1
  layers: 2
  input_weight: 0.0
  edge_dropout: 0.0
  query_layer: input
  pooling: 0.5
  ql_weight: 0.003
  ql_rows: 256
  l2: 0.0
  negatives: 512
  group_size: 512
  negative_power: 0.75
  pair_power: 0.5
  rec_weight: 1.5
  gates: true
  user_dropout: 0.3
  residual_dropout: 0.2
  cosine: true
  rec_temperature: 0.2
  search_temperature: 0.13
  prior: 0.5
  prior_boost: 0.05
  whitening: null
  memory: true
  precision: float32
