name: splits
loader: authors
