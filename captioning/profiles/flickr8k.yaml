# Every setting, one section for each stage. docs/parameters.md explains them.
profile: flickr8k
seed: 0
seeds: [0, 1, 2]
device: auto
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
  geometry: false
  batch_size: 16
  shard_size: 1024

embed:
  backend: dual
  dual: {model: google/siglip-base-patch16-224}
  open_clip: {model: ViT-B-32-quickgelu, pretrained: openai}
  hub: {backbone: facebook/dinov2-small, image_size: 224}
  batch_size: 64

parse: {backend: spacy, model: en_core_web_md, batch_size: 256}

splits:
  standard:
    kind: standard
  common:
    kind: common
    pairs: [black_dog, big_dog, child_hold, woman_ride, man_jump, woman_sit]
  rare:
    kind: rare
    concepts: [bench, boat, car, eat, fly, smile]
    keep: 0.05

vocabulary: {min_count: 6}

vse: {size: 256, embedding: 128, epochs: 25, warm_up: 8, batch_size: 128, learning_rate: 0.002, margin: 0.2}

entities: {labels: 1000, min_images: 10, top: 15, folds: 3, epochs: 4, batch_size: 64, learning_rate: 0.002}

prototypes: {retriever: embed, count: 3, neighbours: 50, duplicate_similarity: 0.98}

planner: {words: 200, min_count: 20, epochs: 4, batch_size: 64, learning_rate: 0.003, dropout: 0.2}

evidence: {text: true, nouns: 40, modifiers: 100, min_count: 20, epochs: 4, batch_size: 64, learning_rate: 0.002, dropout: 0.3}

network: {embedding: 256, hidden: 256, attention: 128, dropout: 0.35, normalize: true}

models:
  updown:
    architecture: updown
    systems:
      updown: {beam: 5, seeds_on: [standard, common]}
      updown_greedy: {beam: 1, splits: [standard], seeds_on: []}
      updown_rl: {beam: 5, self_critical: true, splits: [standard], seeds_on: []}
      updown_rank: {beam: 10, rerank: embed, splits: [common], seeds_on: []}
      updown_diverse: {beam: 5, diversity: 2, splits: [common], seeds_on: []}
      composer: {beam: 5, plan: {}, splits: [common]}
      composer_bold: {beam: 5, plan: {lead: true}, splits: [common], seeds_on: []}
      composer_cautious: {beam: 5, plan: {pair_weight: 0.5}, splits: [common], seeds_on: []}
      composer_first: {beam: 5, edit: {}, splits: [standard, common]}
      composer_first_at_5: {beam: 5, edit: {threshold: 0.05}, splits: [common], seeds_on: []}
      composer_first_at_20: {beam: 5, edit: {threshold: 0.2}, splits: [common], seeds_on: []}
      composer_first_at_40: {beam: 5, edit: {threshold: 0.4}, splits: [common], seeds_on: []}
      composer_first_no_text: {beam: 5, edit: {without: [text]}, splits: [common], seeds_on: []}
      composer_first_no_probes: {beam: 5, edit: {without: [probes]}, splits: [common], seeds_on: []}
      composer_first_no_adjectives: {beam: 5, edit: {without: [adjectives]}, splits: [common], seeds_on: []}
      composer_first_no_verbs: {beam: 5, edit: {without: [verbs]}, splits: [common], seeds_on: []}
      composer_first_no_subject: {beam: 5, edit: {without: [subject]}, splits: [common], seeds_on: []}
  butr:
    architecture: butr
    options: {margin: 0.2, alpha: 2.5}
    systems:
      butr: {beam: 5, splits: [common], seeds_on: []}
      butr_rank: {beam: 10, rerank: own, splits: [common, rare], seeds_on: []}
  analogy:
    architecture: analogy
    options: {prototype_gradients: false}
    systems:
      analogy: {beam: 5, seeds_on: [common]}
      analogy_rank: {beam: 10, rerank: embed, splits: [common, rare], seeds_on: []}
      analogy_debiased: {beam: 5, prior_weight: 0.3, splits: [common], seeds_on: []}
      analogy_rl: {beam: 5, self_critical: true, splits: [standard], seeds_on: []}
      analogy_k3_2: {beam: 5, splits: [common], seeds_on: [], prototypes: {count: 2}}
      analogy_k3_5: {beam: 5, splits: [common], seeds_on: [], prototypes: {count: 5}}
  analogy_random:
    architecture: analogy
    prototypes: {retriever: random}
    systems:
      analogy_random: {beam: 5, splits: [common], seeds_on: []}
  analogy_mean:
    architecture: analogy
    options: {pooling: mean}
    systems:
      analogy_mean: {beam: 5, splits: [common], seeds_on: []}
  analogy_k1:
    architecture: analogy
    prototypes: {count: 1}
    systems:
      analogy_k1: {beam: 5, splits: [common], seeds_on: []}
  analogy_k2:
    architecture: analogy
    prototypes: {count: 2}
    systems:
      analogy_k2: {beam: 5, splits: [common], seeds_on: []}
      analogy_k2_3: {beam: 5, splits: [common], seeds_on: [], prototypes: {count: 3}}
  analogy_k5:
    architecture: analogy
    prototypes: {count: 5}
    systems:
      analogy_k5: {beam: 5, splits: [common], seeds_on: []}
      analogy_k5_3: {beam: 5, splits: [common], seeds_on: [], prototypes: {count: 3}}
  analogy_vse:
    architecture: analogy
    prototypes: {retriever: vse}
    systems:
      analogy_vse: {beam: 5, splits: [common], seeds_on: []}
  analogy_gradients:
    architecture: analogy
    options: {prototype_gradients: true}
    systems:
      analogy_gradients: {beam: 5, splits: [common], seeds_on: []}
  modules:
    architecture: modules
    options: {vectors: spacy, object_words: 400, attribute_words: 100}
    network: {embedding: 300}
    systems:
      modules: {beam: 5, beams: {standard: 1}, splits: [standard, common], seeds_on: []}
  modules_no_attributes:
    architecture: modules
    options: {vectors: spacy, object_words: 400, attribute_words: 100, attributes: []}
    network: {embedding: 300}
    systems:
      modules_no_attributes: {beam: 1, splits: [standard], seeds_on: []}
  transformer:
    architecture: transformer
    options: {layers: 2, heads: 4, widening: 2}
    network: {dropout: 0.15}
    train: {learning_rate: 0.001, warm_up: 200}
    systems:
      transformer: {beam: 5, splits: [common], seeds_on: []}
  analogy_transformer:
    architecture: analogy_transformer
    options: {layers: 2, heads: 4, widening: 2}
    network: {dropout: 0.15}
    train: {learning_rate: 0.001, warm_up: 200}
    systems:
      analogy_transformer: {beam: 5, splits: [common], seeds_on: []}

variants:
  seen:  # as many training images, with the held-out pairs left in
    systems: {updown: {}}
    splits: [common]
    seen: true
  closed:  # no part has read text from outside the split
    systems: {updown: {}, composer_first: {}, composer: {}, analogy: {seeds_on: []}, analogy_rank: {rerank: vse}}
    splits: [common]
    regions: {grid: {backbone: facebook/dinov2-small, image_size: 224, cells: 4}}
    embed: {backend: none}
    prototypes: {retriever: grid}
    evidence: {text: false}
  half:  # of the training images
    systems: {updown: {seeds_on: []}, analogy: {seeds_on: []}}
    splits: [common]
    share: 0.5
    train: {epochs: 7, decay: 0.8}
  quarter:
    systems: {updown: {seeds_on: []}, analogy: {seeds_on: []}}
    splits: [common]
    share: 0.25
    train: {epochs: 10, decay_every: 2}
  fp32:  # what bf16 costs in training and decoding
    systems: {updown: {seeds_on: []}}
    splits: [standard]
    precision: fp32

outside:
  smolvlm: {model: HuggingFaceTB/SmolVLM-256M-Instruct, splits: [common], sample: 200}

train:
  epochs: 5
  images_per_batch: 20
  captions_per_image: 5
  max_words: 16
  learning_rate: 0.003
  decay: 0.7
  decay_every: 1
  clip: 0.1
  sampling_step: 0.0
  sampling_every: 5
  sampling_max: 0.25
  validation_images: 300
  validation_beam: 3
  validation_max_words: 20
  compile: false
  processes: 1
  checkpoint_seconds: 60

self_critical: {epochs: 2, learning_rate: 0.0003, samples: 5, baseline: others}

decode: {part: test, max_words: 20, keep: 5, rows: 500}

evaluate:
  metrics: [bleu, meteor, rouge, cider, graph, recall, diversity]
  top: 5
  corenlp: null

report: {gallery: 8}
