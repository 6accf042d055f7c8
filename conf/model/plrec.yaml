name: plrec
rank: 100
ridge: 80.0
