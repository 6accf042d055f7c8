name: ease
ridge: 100.0
query_power: 0.7
floor: 0.02
smoothing: 0.1
