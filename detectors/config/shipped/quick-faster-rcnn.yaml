# A small Faster R-CNN for a few hundred images and a laptop's CPU.
data: toy
model: faster-rcnn
backbone:
  name: resnet18.a1_in1k
faster_rcnn:
  channels: 64
  first_stride: 8
  anchor_scales: [2.5, 4]
  head_width: 256
  train_proposals: [500, 250]
  test_proposals: [500, 200]
  sampled_boxes: 128
input:
  short_side: [256, 288]
  long_side: 384
train:
  epochs: 14
  batch: 4
  optimizer: adamw
  rate: 0.0005
  weight_decay: 0.05
  warmup_steps: 50
  decay: cosine
  clip: 10
eval:
  metric: ap50
  every: 4
