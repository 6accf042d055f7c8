label: fasttext-cc
loader: fasttext
name: facebook/fasttext-en-vectors
