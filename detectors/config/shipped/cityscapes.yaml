# PhysAug's protocol for Cityscapes-C. `--augmentation none` is the baseline.
model: faster-rcnn
weights: coco
augmentation: physaug
backbone:
  name: resnet50.tv_in1k
  frozen_norm: statistics
faster_rcnn:
  box_beta: 1.0
input:
  short_side: [800, 1024]
  long_side: 2048
train:
  epochs: 2
  passes: 8
  batch: 8
  rate: 0.01
  decay: [1]
eval:
  metric: ap
