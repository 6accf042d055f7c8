label: random
loader: null
