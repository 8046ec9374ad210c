# Every setting, one section for each stage. docs/parameters.md explains them.
profile: demo
seed: 0
device: auto
checkpoint_seconds: 60

prepare:
  dataset: scenes
  path: data
  download: false
  scenes: {images: 1500, detector_images: 600, seed: 0}

detector: {train: true, steps: 400, batch_size: 8, learning_rate: 0.004, seed: 0}

regions:
  backend: detectron2
  detectron2:
    config: artifacts/detector/config.yaml
    weights: artifacts/detector/model.safetensors
    boxes: 6
    proposals: 24
    nms: 0.2
  grid: {backbone: facebook/dinov2-small, image_size: 224, cells: 4}
  geometry: true
  batch_size: 32
  shard_size: 512

embed:
  backend: none
  open_clip: {model: ViT-B-32-quickgelu, pretrained: openai}
  hub: {backbone: facebook/dinov2-small, image_size: 224}
  batch_size: 64

parse: {backend: spacy, model: en_core_web_md, batch_size: 256}

splits:
  standard:
    kind: standard
  common:
    kind: common
    pairs: [black_cat, red_bus, big_bird, white_boat, dog_jump, horse_eat]

vocabulary: {min_count: 6}

vse: {size: 96, embedding: 48, epochs: 14, warm_up: 7, batch_size: 64, learning_rate: 0.004, margin: 0.2}

entities: {labels: 100, min_images: 5, top: 8, folds: 3, epochs: 12, batch_size: 32, learning_rate: 0.02}

prototypes: {retriever: vse, count: 3, neighbours: 50, duplicate_similarity: 0.999}

planner: {words: 200, min_count: 10, epochs: 12, batch_size: 32, learning_rate: 0.02, dropout: 0.2}

evidence: {text: false, nouns: 40, modifiers: 100, min_count: 10, epochs: 12, batch_size: 32, learning_rate: 0.01, dropout: 0.1}

network: {embedding: 64, hidden: 96, attention: 48, dropout: 0.1, normalize: true}

models:  # `captioning init --profile demo --ablations` has the other systems
  updown:
    architecture: updown
    systems:
      updown: {beam: 5}
      updown_greedy: {beam: 1, splits: [standard]}
      updown_rank: {beam: 20, rerank: vse, splits: [common]}
      composer: {beam: 5, plan: {}, splits: [common]}
      composer_first: {beam: 5, edit: {}, splits: [common]}
  composer_learned:
    architecture: updown
    train: {compose: {}}
    systems:
      composer_learned: {beam: 5, splits: [common]}
      composer_mbr: {beam: 5, search: mbr, splits: [common]}
  analogy:
    architecture: analogy
    options: {prototype_gradients: false}
    systems:
      analogy: {beam: 5}
      analogy_rank: {beam: 20, rerank: vse, splits: [common]}
  modules:
    architecture: modules
    options: {vectors: learned, detector_epochs: 3}
    systems:
      modules: {beam: 5, beams: {standard: 1}, splits: [standard, common]}

train:
  epochs: 5
  images_per_batch: 16
  captions_per_image: 3
  max_words: null  # null follows the lengths of the training captions
  optimizer: muon
  learning_rate: 0.025
  cool_down: all
  decay: 1.0
  clip: 0.1
  sampling_step: 0.0
  sampling_every: 5
  sampling_max: 0.25
  validation_images: 100
  validation_beam: 1
  validation_max_words: null
  compile: false
  processes: 1

self_critical: {epochs: 1, learning_rate: 0.0005, samples: 5, baseline: greedy}

decode: {part: test, max_words: null, min_words: null, no_repeat: null, keep: 5, rows: 500}

evaluate:
  metrics: [bleu, rouge, cider, graph, recall, diversity]
  top: 5
  corenlp: null

report: {gallery: 2}
