name: ml-25m
loader: movielens
