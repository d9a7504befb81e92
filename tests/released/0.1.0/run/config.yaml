# A run of physaug-detect. Its checkpoints hold the same settings.
data: /tmp/example/data
model: yolo
weights: null
augmentation: physaug
seed: 0
backbone:
  name: test_efficientnet
  weights: random
  frozen_stages: -1
  frozen_norm: nothing
faster_rcnn:
  neck: fpn
  channels: 256
  first_stride: 4
  anchor_scales:
  - 8.0
  head_width: 1024
  train_proposals:
  - 2000
  - 1000
  test_proposals:
  - 1000
  - 1000
  sampled_boxes: 512
  rpn_beta: 0.0
  box_beta: 0.0
yolo:
  width: 16
  anchors: fit
  class_weight: 10.0
  coord_weight: 3.0
  noobj_weight: 100.0
  close_iou: 0.5
  close_anchors: learn
  dim: false
  dim_weight: 1.0
  dim_stride: 8
  irm: false
  irm_weight: 1.0
  irm_over: batch
physaug:
  where: after-resize
  p: 0.25
  settings: {}
water:
  train: false
  types:
  - 1
  - 2
  - 3
  - 4
  - 5
  - 6
  - 7
  engine: auto
  styles: []
  weights: null
input:
  short_side:
  - 48
  - 48
  long_side: 64
  square: false
  flip: 0.0
train:
  split: train
  holdout: 0.0
  epochs: 60
  passes: 1
  batch: 4
  accumulate: 1
  optimizer: sgd
  rate: 0.03
  momentum: 0.9
  weight_decay: 0.05
  warmup_steps: 2
  decay: cosine
  clip: 10.0
  max_steps: null
eval:
  split: train
  every: 29
  metric: ap50
  min_score: 0.001
  nms_iou: 0.5
  max_detections: 100
machine:
  device: cpu
  precision: 32
  workers: null
  checkpoint_seconds: 120.0
  log_steps: 10
