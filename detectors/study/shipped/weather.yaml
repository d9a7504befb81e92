# What augmenting clear daylight buys in real night, rain and fog: the splits beside `tune/clear`.
config: quick-weather
settings:
  data: null  # given with --data, in place of the toy set
  eval.split: tune/clear
  train.augmented: [0.5, 1]  # the arms share the first half of a seed's run
seeds: [0, 1, 2]
arms:
  none:
  photometric: {augmentation: photometric}
  physaug: {augmentation: physaug}
