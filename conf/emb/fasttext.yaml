label: fasttext
loader: fasttext
