# A small DG-YOLO for a few hundred images and a laptop's CPU.
# water.train, yolo.dim and yolo.irm switch its three parts.
data: toy
model: yolo
backbone:
  name: mobilenetv3_large_100.ra_in1k
  frozen_norm: nothing
yolo:
  width: 128
  anchors: fit
  close_anchors: learn
  # At the paper's weights of 1, a short run learns where objects are but not what.
  class_weight: 10
  coord_weight: 3
  dim: true
  irm: true
water:
  train: true
input:
  short_side: [200, 320]  # at one scale it learns a few hundred images by heart
  long_side: 448
train:
  epochs: 30
  batch: 8
  optimizer: adamw
  rate: 0.001
  weight_decay: 0.05
  warmup_steps: 50
  decay: cosine
  clip: 10
eval:
  metric: ap50
  every: 10
  min_score: 0.001
