# DG-YOLO's tables on URPC2019. The paper reports single runs, and cuts detections at a confidence
# of 0.5, which is `--test.min_score 0.5`.
config: urpc
settings: {yolo.dim: false, yolo.irm: false}
seeds: [0, 1, 2]
arms:
  # Each training set against each type of water.
  baseline: {water.train: false}
  type1: {water.types: [1]}
  type2: {water.types: [2]}
  type3: {water.types: [3]}
  type4: {water.types: [4]}
  type5: {water.types: [5]}
  type6: {water.types: [6]}
  type7: {water.types: [7]}
  wqt: {}

  # Do ordinary augmentations, or another detector, reach type 8? The choice of both is ours.
  wqt+flip: {input.flip: 0.5}
  wqt+photometric: {augmentation: photometric}
  wqt+autoaugment: {augmentation: autoaugment}
  wqt-faster-rcnn:
    model: faster-rcnn
    backbone: {name: resnet50.tv_in1k, weights: pretrained, frozen_stages: 1, frozen_norm: all}
    input: {short_side: [600, 600], long_side: 1000, square: false}
    train:
      epochs: 24
      accumulate: 1
      optimizer: sgd
      rate: 0.01
      weight_decay: 0.0001
      warmup_steps: 500
      decay: [16, 22]

  # The ablation, for `--baseline wqt`. Published on type 8: -4.52, about 0, and +3.21.
  wqt+dim: {yolo.dim: true}
  wqt+irm: {yolo.irm: true}
  dg-yolo: {yolo.dim: true, yolo.irm: true}
test:
  water: true
