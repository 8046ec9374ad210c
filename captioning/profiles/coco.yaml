# Every setting, one section for each stage. docs/parameters.md explains them.
profile: coco
seed: 0
device: auto
checkpoint_seconds: 300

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
    lists: published
  common_2:
    kind: common
    pairs: [brown_dog, small_cat, white_truck, big_plane, woman_ride, bird_fly]
    lists: published
  common_3:
    kind: common
    pairs: [white_horse, big_cat, blue_bus, small_table, child_hold, bird_stand]
    lists: published
  common_4:
    kind: common
    pairs: [black_bird, small_dog, white_boat, big_truck, horse_eat, child_stand]
    lists: published
  rare:
    kind: rare
    concepts: [horse, bench, plane, sleep, smile, jump]
    keep: 0.05

vocabulary: {min_count: 6}

vse: {size: 1024, embedding: 300, epochs: 30, warm_up: 5, batch_size: 128, learning_rate: 0.0005, margin: 0.2}

entities: {labels: 1000, min_images: 10, top: 15, folds: 3, epochs: 2, batch_size: 256, learning_rate: 0.001}

prototypes: {retriever: embed, count: 3, neighbours: 50, duplicate_similarity: 0.98}

planner: {words: 500, min_count: 50, epochs: 2, batch_size: 256, learning_rate: 0.001, dropout: 0.2}

evidence: {text: true, nouns: 150, modifiers: 200, min_count: 50, epochs: 2, batch_size: 256, learning_rate: 0.001, dropout: 0.3}

network: {embedding: 1000, hidden: 1000, attention: 512, dropout: 0.5, normalize: false}

models:
  updown:
    architecture: updown
    systems:
      updown: {beam: 5}
      updown_rl: {beam: 5, self_critical: true, splits: [standard]}
      updown_rank: {beam: 100, rerank: embed}
      updown_diverse: {beam: 5, diversity: 2, splits: [common]}
      composer: {beam: 5, plan: {}, splits: [common]}
      composer_first: {beam: 5, edit: {}, splits: [standard, common]}
  composer_learned:
    architecture: updown
    train: {compose: {}}
    systems:
      composer_learned: {beam: 5}
      composer_mbr: {beam: 5, search: mbr}
  butr:
    architecture: butr
    options: {margin: 0.2, alpha: 2.5}
    systems:
      butr: {beam: 5, splits: [common, rare]}
      butr_rank: {beam: 100, rerank: own, splits: [common, rare]}
  analogy:
    architecture: analogy
    options: {prototype_gradients: false}
    systems:
      analogy: {beam: 5}
      analogy_rank: {beam: 100, rerank: embed}
      analogy_debiased: {beam: 5, prior_weight: 0.3, splits: [common]}
      analogy_rl: {beam: 5, self_critical: true, splits: [standard]}
      analogy_given_random: {beam: 5, splits: [common], prototypes: {retriever: random}}
      analogy_k3_1: {beam: 5, splits: [common], prototypes: {count: 1}}
      analogy_k3_2: {beam: 5, splits: [common], prototypes: {count: 2}}
      analogy_k3_5: {beam: 5, splits: [common], prototypes: {count: 5}}
  analogy_random:
    architecture: analogy
    prototypes: {retriever: random}
    systems:
      analogy_random: {beam: 5, splits: [common]}
      analogy_random_retrieved: {beam: 5, splits: [common], prototypes: {retriever: embed}}
  analogy_mean:
    architecture: analogy
    options: {pooling: mean}
    systems:
      analogy_mean: {beam: 5, splits: [common]}
  analogy_vse:
    architecture: analogy
    prototypes: {retriever: vse}
    systems:
      analogy_vse: {beam: 5, splits: [common]}
  analogy_k1:
    architecture: analogy
    prototypes: {count: 1}
    systems:
      analogy_k1: {beam: 5, splits: [common]}
      analogy_k1_2: {beam: 5, splits: [common], prototypes: {count: 2}}
      analogy_k1_3: {beam: 5, splits: [common], prototypes: {count: 3}}
      analogy_k1_5: {beam: 5, splits: [common], prototypes: {count: 5}}
  analogy_k2:
    architecture: analogy
    prototypes: {count: 2}
    systems:
      analogy_k2: {beam: 5, splits: [common]}
      analogy_k2_1: {beam: 5, splits: [common], prototypes: {count: 1}}
      analogy_k2_3: {beam: 5, splits: [common], prototypes: {count: 3}}
      analogy_k2_5: {beam: 5, splits: [common], prototypes: {count: 5}}
  analogy_k5:
    architecture: analogy
    prototypes: {count: 5}
    systems:
      analogy_k5: {beam: 5, splits: [common]}
      analogy_k5_1: {beam: 5, splits: [common], prototypes: {count: 1}}
      analogy_k5_2: {beam: 5, splits: [common], prototypes: {count: 2}}
      analogy_k5_3: {beam: 5, splits: [common], prototypes: {count: 3}}
  updown_greedy:  # UpDown with CNM's settings
    architecture: updown
    network: {embedding: 300, hidden: 512}
    # About 50,000 steps, by the end of which the learning rate has halved
    train: {epochs: 56, images_per_batch: 128, beta1: 0.8, decay: 0.9804, decay_every: 1, decay_after: 20, sampling_step: 0.0}
    systems:
      updown_greedy: {beam: 1, splits: [standard]}
  modules:
    architecture: modules
    options: {vectors: glove}
    network: {embedding: 300, hidden: 512}
    train: {epochs: 56, images_per_batch: 128, beta1: 0.8, decay: 0.9804, decay_every: 1, decay_after: 20, sampling_step: 0.0}
    systems:
      modules: {beam: 5, beams: {standard: 1}, splits: [standard, common]}
  modules_no_attributes:
    architecture: modules
    options: {vectors: glove, attributes: []}
    network: {embedding: 300, hidden: 512}
    train: {epochs: 56, images_per_batch: 128, beta1: 0.8, decay: 0.9804, decay_every: 1, decay_after: 20, sampling_step: 0.0}
    systems:
      modules_no_attributes: {beam: 1, splits: [standard]}
  modules_no_objects:
    architecture: modules
    options: {vectors: glove, objects: none}
    network: {embedding: 300, hidden: 512}
    train: {epochs: 56, images_per_batch: 128, beta1: 0.8, decay: 0.9804, decay_every: 1, decay_after: 20, sampling_step: 0.0}
    systems:
      modules_no_objects: {beam: 1, splits: [standard]}
  modules_no_detectors:
    architecture: modules
    options: {vectors: glove, objects: none, attributes: []}
    network: {embedding: 300, hidden: 512}
    train: {epochs: 56, images_per_batch: 128, beta1: 0.8, decay: 0.9804, decay_every: 1, decay_after: 20, sampling_step: 0.0}
    systems:
      modules_no_detectors: {beam: 1, splits: [standard]}
  modules_noisy_or:
    architecture: modules
    options: {vectors: glove, objects: noisy_or, attributes: []}
    network: {embedding: 300, hidden: 512}
    train: {epochs: 56, images_per_batch: 128, beta1: 0.8, decay: 0.9804, decay_every: 1, decay_after: 20, sampling_step: 0.0}
    systems:
      modules_noisy_or: {beam: 1, splits: [standard]}
  transformer:
    architecture: transformer
    options: {layers: 6, heads: 8, widening: 4}
    network: {embedding: 512, hidden: 512, dropout: 0.1}
    train: {learning_rate: 0.0003, warm_up: 20000}
    systems:
      transformer: {beam: 5, splits: [common]}
  analogy_transformer:
    architecture: analogy_transformer
    options: {layers: 6, heads: 8, widening: 4}
    network: {embedding: 512, hidden: 512, dropout: 0.1}
    train: {learning_rate: 0.0003, warm_up: 20000}
    systems:
      analogy_transformer: {beam: 5, splits: [common]}

variants:
  seen:  # a control: a training set of the same size, with the held-out pairs left in
    systems: {updown: {}}
    splits: [common]
    seen: true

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
  processes: 1

self_critical: {epochs: 20, learning_rate: 0.00005, samples: 5, baseline: greedy}

decode: {part: test, max_words: 20, min_words: 0, no_repeat: 0, keep: 5, rows: 2000}

evaluate:
  metrics: [bleu, meteor, rouge, cider, spice, recall, diversity]
  top: 5
  corenlp: null

report: {gallery: 8}
