# Whether the findings of `aquarium` hold on other images: blood cells under a microscope.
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
test: {corruptions: [all], severities: [1, 3, 5]}
