# What is left when no part has read text from outside the split?
# Each section here takes the place of that in flickr8k.yaml.
profile: flickr8k_closed

regions:
  backend: grid
  grid: {backbone: facebook/dinov2-small, image_size: 224, cells: 4}
  geometry: false
  batch_size: 16
  shard_size: 1024

embed: {backend: none}

splits:
  common_1:
    kind: common
    pairs: [black_dog, red_shirt, big_dog, big_wave, woman_ride, man_jump]
    validation: 0.4
    controls: 200
  common_2:
    kind: common
    pairs: [white_bird, blue_jacket, small_woman, big_building, child_hold, woman_sit]
    validation: 0.4
    controls: 200
    seed_offset: 10
  common_3:
    kind: common
    pairs: [brown_dog, blue_shirt, small_man, big_rock, dog_eat, woman_walk]
    validation: 0.4
    controls: 200
    seed_offset: 20
  common_4:
    kind: common
    pairs: [white_dog, red_jacket, small_dog, small_boat, man_ride, child_stand]
    validation: 0.4
    controls: 200
    seed_offset: 30

prototypes: {retriever: grid, count: 3, neighbours: 50, duplicate_similarity: 0.98}

evidence: {text: false, nouns: 40, modifiers: 100, min_count: 20, epochs: 4, batch_size: 64, learning_rate: 0.002, dropout: 0.3}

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
  analogy:
    architecture: analogy
    systems:
      analogy: {beam: 5}

variants: {}
