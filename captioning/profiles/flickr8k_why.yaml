# Why is a held-out pair not said? The first group also holds out child_eat.
# Each section here replaces that section of flickr8k.yaml. A split with no settings keeps its settings from there.
profile: flickr8k_why

embed: {backend: none}

splits:
  common_1:
    kind: common
    pairs: [black_dog, red_shirt, big_dog, big_wave, woman_ride, man_jump, child_eat]
    validation: 0.4
    controls: 200
  common_2:
  common_3:
  common_4:

models:
  updown:
    architecture: updown
    systems:
      updown: {beam: 5}
  composer_learned:
    architecture: updown
    train: {compose: {}}
    systems:
      composer_learned: {beam: 5}

evaluate:
  metrics: [cider, recall]
  top: 5
  corenlp: null
