name: splits
loader: splits
