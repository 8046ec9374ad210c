# Every setting, one section for each stage. docs/parameters.md explains them.
profile: demo
seed: 0
device: auto

prepare:
  dataset: scenes
  path: data
  download: false
  scenes: {images: 1500, detector_images: 1000, seed: 0}

detector: {train: true, steps: 600, batch_size: 8, learning_rate: 0.004, seed: 0}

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
  rare:
    kind: rare
    concepts: [horse, sleep]
    keep: 0.05

vocabulary: {min_count: 6}

vse: {size: 96, embedding: 48, epochs: 20, warm_up: 10, batch_size: 64, learning_rate: 0.004, margin: 0.2}

entities: {labels: 100, min_images: 5, top: 8, folds: 3, epochs: 12, batch_size: 32, learning_rate: 0.02}

prototypes: {retriever: vse, count: 3, neighbours: 50, duplicate_similarity: 0.999}

planner: {words: 200, min_count: 10, epochs: 12, batch_size: 32, learning_rate: 0.02, dropout: 0.2}

evidence: {text: false, nouns: 40, modifiers: 100, min_count: 10, epochs: 12, batch_size: 32, learning_rate: 0.01, dropout: 0.1}

network: {embedding: 64, hidden: 96, attention: 48, dropout: 0.1, normalize: true}

models:
  updown:
    architecture: updown
    systems:
      updown: {beam: 5}
      updown_greedy: {beam: 1, splits: [standard]}
      updown_rl: {beam: 5, self_critical: true, splits: [standard]}
      composer: {beam: 5, plan: {}, splits: [common]}
      composer_first: {beam: 5, edit: {}, splits: [standard, common]}
  butr:
    architecture: butr
    options: {margin: 0.2, alpha: 2.5}
    systems:
      butr: {beam: 5, splits: [common]}
      butr_rank: {beam: 100, rerank: own, splits: [common]}
  analogy:
    architecture: analogy
    options: {prototype_gradients: false}
    systems:
      analogy: {beam: 5}
      analogy_rank: {beam: 100, rerank: vse}
      analogy_debiased: {beam: 5, prior_weight: 0.3, splits: [common]}
      analogy_rl: {beam: 5, self_critical: true, splits: [standard]}
  analogy_random:
    architecture: analogy
    prototypes: {retriever: random}
    systems:
      analogy_random: {beam: 5, splits: [common]}
  analogy_mean:
    architecture: analogy
    options: {pooling: mean}
    systems:
      analogy_mean: {beam: 5, splits: [common]}
  modules:
    architecture: modules
    options: {vectors: learned, detector_epochs: 5}
    systems:
      modules: {beam: 5, beams: {standard: 1}, splits: [standard, common]}
  modules_no_attributes:
    architecture: modules
    options: {vectors: learned, detector_epochs: 5, attributes: []}
    systems:
      modules_no_attributes: {beam: 1, splits: [standard]}
  transformer:
    architecture: transformer
    options: {layers: 1, heads: 4, widening: 2}
    train: {learning_rate: 0.005, warm_up: 20}
    systems:
      transformer: {beam: 5, splits: [common]}
  analogy_transformer:
    architecture: analogy_transformer
    options: {layers: 1, heads: 4, widening: 2}
    train: {learning_rate: 0.005, warm_up: 20}
    systems:
      analogy_transformer: {beam: 5, splits: [common]}

train:
  epochs: 6
  images_per_batch: 20
  captions_per_image: 5
  max_words: 16
  learning_rate: 0.01
  decay: 0.6
  decay_every: 2
  clip: 0.1
  sampling_step: 0.05
  sampling_every: 5
  sampling_max: 0.25
  validation_images: 200
  validation_beam: 1
  validation_max_words: 20
  compile: false
  processes: 1
  checkpoint_seconds: 60

self_critical: {epochs: 1, learning_rate: 0.0005, samples: 5, baseline: greedy}

decode: {part: test, max_words: 20, keep: 5, rows: 500}

evaluate:
  metrics: [bleu, meteor, rouge, cider, graph, recall, diversity]
  top: 5
  corenlp: null

report: {gallery: 8}
