name: ml-latest-small
loader: movielens
