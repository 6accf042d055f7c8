label: bert-large
loader: hf
name: google-bert/bert-large-uncased
pooling: mean
