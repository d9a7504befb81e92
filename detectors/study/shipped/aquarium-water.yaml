# What water quality transfer and the two terms of DG-YOLO buy a small YOLO on Aquarium.
config: quick-dg-yolo
settings:
  data: null  # given with --data, in place of the toy set
  input.square: true  # one shape: on a GPU, cuDNN takes seconds to plan for each new one
  input.short_side: [192, 288]
  input.long_side: 384
  eval.every: 30
seeds: [0, 1, 2]
baseline: wqt
arms:
  baseline: {water.train: false, yolo.dim: false, yolo.irm: false}
  wqt: {yolo.dim: false, yolo.irm: false}
  wqt+dim: {yolo.irm: false}
  wqt+irm: {yolo.dim: false}
  dg-yolo:
test: {water: true}
