defaults:
  # `data`, `emb`, `keyphrases` and `text` start from their defaults in hypersar/util/settings.py.
  - typed_defaults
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

signals: []
blend: true
exact_up_to: 50000
refit: true
eval: test
seed: 0
device: auto
track: null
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
