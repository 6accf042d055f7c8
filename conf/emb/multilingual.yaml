label: multilingual
loader: hf
name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
