# A small detector for a thousand road scenes of 640×360, and two CPU cores.
data: toy
model: anchor-free
backbone:
  name: resnet18.tv_in1k
  frozen_norm: nothing
input:
  short_side: [288, 432]
  long_side: 768
  crop: [160, 256]
train:
  epochs: 20
  batch: 4
  optimizer: adamw
  rate: 0.0007
  weight_decay: 0.05
  warmup_steps: 50
  decay: cosine
  clip: 10
eval:
  metric: ap50
  every: 20
  min_score: 0.01
machine:
  precision: bf16-mixed  # give 32 on a processor without bfloat16
