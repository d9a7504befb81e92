train: images/train
val: images/val
names: [disc, square, triangle]
