names:
- disc
- square
- triangle
train: train2017
val: val2017
