label: e5
loader: hf
name: intfloat/e5-small-v2
