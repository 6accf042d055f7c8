label: bert-base
loader: hf
name: google-bert/bert-base-uncased
pooling: mean
