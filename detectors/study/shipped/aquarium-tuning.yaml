# Chooses a variant of PhysAug for `aquarium`, on images and corruptions that it does not report.
# The rule: the best tuning mPC among the arms that are no worse than `physaug` on clean images.
config: quick-faster-rcnn
settings:
  data: null  # given with --data, in place of the toy set
  input.short_side: [320, 384]
  input.long_side: 512
  train.epochs: 16
  train.holdout: 0.2
  eval.every: 16
seeds: [0, 1, 2]
baseline: physaug
arms:
  none:
  physaug: {augmentation: physaug}
  p-half: {augmentation: physaug, physaug.p: 0.5}
  mix-half: {augmentation: physaug, physaug.settings: {mix: 0.5}}
  mix-any: {augmentation: physaug, physaug.settings: {mix: [0, 1]}}
  sigma-small: {augmentation: physaug, physaug.settings: {sigma: [0, 0.5]}}
  kernel-7: {augmentation: physaug, physaug.settings: {kernel_size: 7}}
  airlight-paper: {augmentation: physaug, physaug.settings: {airlight: {light: 0.1}}}
  p-half+sigma-small: {augmentation: physaug, physaug.p: 0.5, physaug.settings: {sigma: [0, 0.5]}}
  p-half+kernel-7: {augmentation: physaug, physaug.p: 0.5, physaug.settings: {kernel_size: 7}}
test: {corruptions: [tuning], severities: [1, 3, 5]}
