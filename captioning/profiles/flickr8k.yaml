# Every setting, one section for each stage. docs/parameters.md explains them.
profile: flickr8k
seed: 0
seeds: [0, 1]
device: auto
checkpoint_seconds: 60
precision: auto

prepare: {dataset: flickr8k, path: data, download: true}

detector: {train: false}

regions:
  backend: grid
  detectron2:
    config: COCO-Detection/faster_rcnn_R_101_C4_3x.yaml
    weights: zoo
    boxes: 36
    proposals: 300
    nms: 0.5
  grid: {backbone: google/siglip-base-patch16-224, dual: true, cells: 4}
  hub_boxes: {backbone: google/siglip-base-patch16-224, dual: true, detector: facebook/detr-resnet-50}
  geometry: false
  batch_size: 16
  shard_size: 1024

embed:
  backend: open_clip
  dual: {model: google/siglip-base-patch16-224}
  open_clip: {model: ViT-B-32-quickgelu, pretrained: openai}
  hub: {backbone: facebook/dinov2-small, image_size: 224}
  batch_size: 64

parse: {backend: spacy, model: en_core_web_md, batch_size: 256}

# Each group has six pairs: a colour with an animate noun and with an inanimate one, a size or age with
# each kind of noun, a transitive verb and an intransitive verb.
# Every pair has at least 20 test images.
splits:
  standard:
    kind: standard
  common_1:
    kind: common
    pairs: [black_dog, red_shirt, big_dog, big_wave, woman_ride, man_jump]
    validation: 0.4
    controls: 200
  common_2:
    kind: common
    pairs: [white_bird, blue_jacket, old_woman, big_building, child_hold, woman_sit]
    validation: 0.4
    controls: 200
    seed_offset: 10
  common_3:
    kind: common
    pairs: [brown_dog, blue_shirt, old_man, big_rock, dog_hold, woman_walk]
    validation: 0.4
    controls: 200
    seed_offset: 20
  common_4:
    kind: common
    pairs: [white_dog, red_jacket, small_dog, big_stick, man_ride, child_stand]
    validation: 0.4
    controls: 200
    seed_offset: 30

vocabulary: {min_count: 6}

vse: {size: 256, embedding: 128, epochs: 25, warm_up: 8, batch_size: 128, learning_rate: 0.002, margin: 0.2}

entities: {labels: 1000, min_images: 10, top: 15, folds: 3, epochs: 4, batch_size: 64, learning_rate: 0.002}

prototypes: {retriever: embed, count: 3, neighbours: 50, duplicate_similarity: 0.98}

planner: {words: 200, min_count: 20, epochs: 4, batch_size: 64, learning_rate: 0.003, dropout: 0.2}

evidence: {text: true, nouns: 40, modifiers: 100, min_count: 20, epochs: 4, batch_size: 64, learning_rate: 0.002, dropout: 0.3}

network: {embedding: 256, hidden: 256, attention: 128, dropout: 0.2, normalize: true}

models:  # the profiles flickr8k_* have the other systems
  updown:
    architecture: updown
    systems:
      updown: {beam: 5}
      updown_greedy: {beam: 1, splits: [standard]}
      composer_first: {beam: 5, edit: {}, splits: [common]}
  composer_learned:
    architecture: updown
    train: {compose: {}}
    systems:
      composer_learned: {beam: 5}
      composer_mbr: {beam: 5, search: mbr}
  analogy:
    architecture: analogy
    options: {prototype_gradients: false}
    systems:
      analogy: {beam: 5}
  analogy_cover:
    architecture: analogy
    prototypes: {whole_pool: true}
    systems:
      analogy_cover: {beam: 5, splits: [common]}
  modules:
    architecture: modules
    options: {vectors: spacy, object_words: 400, attribute_words: 100}
    network: {embedding: 300}
    systems:
      modules: {beam: 5, beams: {standard: 1}}

variants:
  seen:  # a control: a training set of the same size, with the held-out pairs left in
    systems: {updown: {}}
    splits: [common]
    seen: true

train:
  epochs: 3
  images_per_batch: 20
  captions_per_image: 5
  max_words: null  # null follows the lengths of the training captions
  optimizer: muon
  learning_rate: 0.006
  cool_down: all
  decay: 1.0
  clip: 0.1
  sampling_step: 0.0
  sampling_every: 5
  sampling_max: 0.25
  validation_images: 700
  validation_beam: 3
  validation_max_words: null
  compile: false
  processes: 1

self_critical: {epochs: 2, learning_rate: 0.0003, samples: 5, baseline: others}

decode: {part: test, max_words: null, min_words: null, no_repeat: null, keep: 5, rows: 500}

evaluate:
  metrics: [bleu, meteor, rouge, cider, graph, recall, diversity]
  top: 5
  corenlp: null

report: {gallery: 8}
