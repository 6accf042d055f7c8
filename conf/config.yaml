defaults:
  - _self_
  - data: lastfm
  - emb: fasttext
  - recipe: tuned
  - model: hypersar
  # A recipe's options for one model, then its published changes for one data set.
  - optional preset: ${model}-${recipe}
  - optional data_preset: ${data}-${model}-${recipe}
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

data:
  seed: 0
  path: null
  items: null
  min_rating: null
  time_format: null
  split: auto
  anonymous: true
  every_row: false
  forgotten: null
  lists: null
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
  item_columns: {item: null}
  format: {encoding: utf-8, separator: null, header: null, sheet: null, decimal: null, open_ended: false}
  item_format: {encoding: utf-8, separator: null, header: null, sheet: null, decimal: null, open_ended: false}
  nulls: ['NULL', '\N']

emb:
  name: null
  path: null
  pooling: auto
  layers: all
  query_prefix: null
  document_prefix: null
  components: 128
  training_words: 400000

keyphrases:
  count: 235
  min_pmi: 2.0
  path: null

signals: []
blend: true
refit: true
eval: test
seed: 0
device: auto
out: runs/${now:%Y-%m-%d_%H-%M-%S-%f}
resume: false

# The run folder is ours to write, so that a finished run is never touched.
hydra:
  output_subdir: null
  run: {dir: .}
  sweep: {dir: "${out}", subdir: .}
  job: {name: train, chdir: false}
  help:
    app_name: hypersar train
    header: "Usage: hypersar train [-m] [key=value ...]"
