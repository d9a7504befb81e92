{
 "config": "quick-dg-yolo",
 "settings": {
  "backbone.name": "test_efficientnet",
  "backbone.weights": "random",
  "yolo.width": 16,
  "input.short_side": [
   48,
   48
  ],
  "input.long_side": 64,
  "train.epochs": 30,
  "train.batch": 4,
  "train.optimizer": "sgd",
  "train.rate": 0.03,
  "train.warmup_steps": 2,
  "eval.every": 29,
  "eval.split": "train",
  "machine.device": "cpu",
  "water.train": false,
  "yolo.dim": false,
  "yolo.irm": false,
  "input.flip": 0
 },
 "seeds": [
  0
 ],
 "arms": {
  "plain": null,
  "physaug": {
   "augmentation": "physaug"
  }
 },
 "test": {
  "corruptions": [
   "fog"
  ],
  "severities": [
   3
  ]
 }
}
