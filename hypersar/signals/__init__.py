"""What the pipeline's stages exchange, and the sources of its scores and features.

`batch`, `candidates` and `feature` are the types. `scorers/` has the trained models' scores, and
`text`, `semantic`, `clicks`, `neighbours`, `content`, `popularity`, `repeats`, `events` and `visit`
are the signals.
"""
