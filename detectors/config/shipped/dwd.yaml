# PhysAug's protocol for the Diverse Weather Dataset. `--augmentation none` is the baseline.
model: faster-rcnn
augmentation: physaug
physaug:
  where: before-resize
backbone:
  name: resnet101.tv_in1k
faster_rcnn:
  neck: dc5
  anchor_scales: [2, 4, 8, 16, 32]
  train_proposals: [12000, 2000]
  test_proposals: [6000, 1000]
input:
  short_side: [800, 1024]
  long_side: 2048
train:
  epochs: 10
  passes: 2
  batch: 2
  rate: 0.001
  decay: [4, 8]
eval:
  metric: voc07_ap50
