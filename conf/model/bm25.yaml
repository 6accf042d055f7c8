name: bm25
k1: 1.5
b: 0.75
