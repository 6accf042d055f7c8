name: popular
smoothing: 0.001
