# @package model
defaults:
  - hypersar-tuned
  - _self_

dim: 64
