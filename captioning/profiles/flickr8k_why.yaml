# Why is a held-out pair not said? This adds two pairs of `eat`, which have few images, to the groups.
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
    kind: common
    pairs: [white_bird, blue_jacket, old_woman, big_building, child_hold, woman_sit, dog_eat]
    validation: 0.4
    controls: 200
    seed_offset: 10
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
