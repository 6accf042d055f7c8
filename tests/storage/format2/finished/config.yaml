format_version: 2
data:
  seed: 0
  path: FIXTURES/log.csv.gz
  items: FIXTURES/items.csv
  min_rating: null
  time_format: null
  split: auto
  anonymous: true
  columns:
    user: user
    item: item
    query: query
    time: time
    rating: rating
    text: text
    title: title
    description: description
    weight: weight
    split: split
  item_columns:
    item: null
  format:
    encoding: utf-8
    separator: null
    header: null
    sheet: null
  item_format:
    encoding: utf-8
    separator: null
    header: null
    sheet: null
  nulls:
  - 'NULL'
  - \N
  name: table
  loader: table
emb:
  name: null
  path: null
  pooling: auto
  layers: all
  query_prefix: null
  document_prefix: null
  components: 128
  training_words: 400000
  label: random
  loader: null
keyphrases:
  count: 235
  min_pmi: 2.0
  path: null
signals:
- text
- clicks
- neighbours
- content
- popularity
- own
blend: true
refit: true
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
  keyword_doubt: 10.0
  ql_weight: 0.003
  ql_rows: 128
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
  content: true
  item_dropout: 0.3
  order: false
  window: 50
  hidden: 256
  history_dropout: 0.1
  precision: float32
