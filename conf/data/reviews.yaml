name: reviews
loader: reviews
min_rating: 3.5
