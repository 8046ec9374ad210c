# How well do the systems do when no part of them was trained on text from outside the split?
# Each section here replaces that section of flickr8k.yaml. A split with no settings keeps its settings from there.
profile: flickr8k_closed
seeds: [0]

regions:
  backend: grid
  grid: {backbone: facebook/dinov2-small, image_size: 224, cells: 4}
  geometry: false
  batch_size: 16
  shard_size: 1024

embed: {backend: none}

splits:
  common_1:
  common_2:
  common_3:
  common_4:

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
      composer_mbr: {beam: 5, search: mbr, options: {evidence: 0}}
  analogy:
    architecture: analogy
    systems:
      analogy: {beam: 5}

variants: {}
