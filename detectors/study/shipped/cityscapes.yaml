# PhysAug's tables on Cityscapes-C. The paper reports single runs, on other draws of the corruptions.
config: cityscapes
seeds: [0, 1, 2]
arms:
  baseline: {augmentation: none}
  physaug: {augmentation: physaug}
  illumination-only: {augmentation: illumination-only}
  occlusion-only: {augmentation: occlusion-only}
  npm1: {augmentation: npm1}
  npm2: {augmentation: npm2}
  cutout: {augmentation: cutout}
  photometric: {augmentation: photometric}
  autoaugment: {augmentation: autoaugment}  # ImageNet's policy, for the paper's detection policy
  augmix: {augmentation: augmix}
test:
  corruptions: all
published:
  baseline: {clean: 42.2, corruption_mpc: 15.4}
  physaug: {clean: 42.6, corruption_mpc: 22.6}
  illumination-only: {corruption_mpc: 20.5}
  occlusion-only: {corruption_mpc: 20.2}
  npm1: {corruption_mpc: 22.2}
  npm2: {corruption_mpc: 19.4}
