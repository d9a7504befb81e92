# PhysAug's tables on the Diverse Weather Dataset. The paper reports single runs.
config: dwd
seeds: [0, 1, 2]
arms:
  baseline: {augmentation: none}
  physaug: {augmentation: physaug}
  illumination-only: {augmentation: illumination-only}
  occlusion-only: {augmentation: occlusion-only}
  cutout: {augmentation: cutout}
  photometric: {augmentation: photometric}
  autoaugment: {augmentation: autoaugment}  # ImageNet's policy, for the paper's detection policy
  augmix: {augmentation: augmix}
published:
  # The authors' released baseline has smaller inputs than their PhysAug. Ours has not.
  baseline:
    clean: 50.4
    domain_mpc: 30.2  # as printed. Its four domains average 28.6.
    domain/night_sunny: 37.5
    domain/dusk_rainy: 29.2
    domain/night_rainy: 14.6
    domain/daytime_foggy: 33.1
  physaug:
    clean: 60.2
    domain_mpc: 37.5
    domain/night_sunny: 44.9
    domain/dusk_rainy: 41.2
    domain/night_rainy: 23.1
    domain/daytime_foggy: 40.8
  illumination-only: {domain_mpc: 36.5}
  occlusion-only: {domain_mpc: 35.2}
