# DG-YOLO's protocol for URPC2019. water.train, yolo.dim and yolo.irm switch its three parts.
model: yolo
backbone:
  name: darknet53
  weights: darknet53.conv.74
  frozen_stages: -1
  frozen_norm: nothing
yolo:
  dim: true
  irm: true
water:
  train: true
input:
  short_side: [416, 416]
  long_side: 416
  square: true
  flip: 0
train:
  epochs: 300
  batch: 8
  accumulate: 2
  optimizer: adam
  rate: 0.001
  weight_decay: 0
  warmup_steps: 0
eval:
  metric: ap50
  every: 5
  min_score: 0.001
