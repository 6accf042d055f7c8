label: hf
loader: hf
