# Every setting, one section for each stage. docs/parameters.md explains them.
profile: coco
seed: 0
device: auto

prepare: {dataset: coco, path: data, download: true}

detector: {train: false}

regions:
  backend: detectron2
  detectron2:
    config: COCO-Detection/faster_rcnn_R_101_C4_3x.yaml
    weights: zoo
    boxes: 36
    proposals: 300
    nms: 0.5
  grid: {backbone: facebook/dinov2-small, image_size: 224, cells: 4}
  geometry: false
  batch_size: 8
  shard_size: 1024

embed:
  backend: open_clip
  open_clip: {model: ViT-B-32-quickgelu, pretrained: openai}
  hub: {backbone: facebook/dinov2-small, image_size: 224}
  batch_size: 64

parse: {backend: stanza, model: default, batch_size: 2048}

splits:
  standard:
    kind: standard
  common_1:
    kind: common
    pairs: [black_cat, big_bird, red_bus, small_plane, man_eat, woman_lie]
    lists: null
  common_2:
    kind: common
    pairs: [brown_dog, small_cat, white_truck, big_plane, woman_ride, bird_fly]
    lists: null
  common_3:
    kind: common
    pairs: [white_horse, big_cat, blue_bus, small_table, child_hold, bird_stand]
    lists: null
  common_4:
    kind: common
    pairs: [black_bird, small_dog, white_boat, big_truck, horse_eat, child_stand]
    lists: null
  rare:
    kind: rare
    concepts: [horse, bench, plane, sleep, smile, jump]
    keep: 0.05

vocabulary: {min_count: 6}

vse: {size: 1024, embedding: 300, epochs: 30, warm_up: 5, batch_size: 128, learning_rate: 0.0005, margin: 0.2}

entities: {labels: 1000, min_images: 10, top: 15, folds: 3, epochs: 2, batch_size: 256, learning_rate: 0.001}

prototypes: {retriever: embed, count: 3, neighbours: 50, duplicate_similarity: 0.98}

network: {embedding: 1000, hidden: 1000, attention: 512, dropout: 0.5, normalize: false}

models:
  updown:
    architecture: updown
    systems:
      updown: {beam: 5}
  analogy:
    architecture: analogy
    options: {prototype_gradients: false}
    systems:
      analogy: {beam: 5}
      analogy_rank: {beam: 100, rerank: embed}

train:
  epochs: 30
  images_per_batch: 10
  captions_per_image: 5
  max_words: 16
  learning_rate: 0.0005
  decay: 0.8
  decay_every: 3
  clip: 0.1
  sampling_step: 0.05
  sampling_every: 5
  sampling_max: 0.25
  validation_images: 5000
  validation_beam: 1
  validation_max_words: 20
  compile: false

decode: {part: test, max_words: 20, keep: 5, rows: 2000}

evaluate:
  metrics: [bleu, meteor, rouge, cider, spice, recall, diversity]
  top: 5
  corenlp: null

report: {gallery: 8}
