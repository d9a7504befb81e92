# What PhysAug buys a small Faster R-CNN on Aquarium. `aquarium-tuning` chose `p-half`.
config: quick-faster-rcnn
settings:
  data: null  # given with --data, in place of the toy set
  input.short_side: [320, 384]
  input.long_side: 512
  train.epochs: 20
  eval.every: 20
seeds: [0, 1, 2]
arms:
  none:
  photometric: {augmentation: photometric}
  physaug: {augmentation: physaug}
  p-half: {augmentation: physaug, physaug.p: 0.5}
  # At half the resolution, the filter covers twice as much of an object.
  none-256: {input.short_side: [160, 192], input.long_side: 256}
  physaug-256: {augmentation: physaug, input.short_side: [160, 192], input.long_side: 256}
test: {corruptions: [all], severities: [1, 3, 5]}
