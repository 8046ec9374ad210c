# Laid over flickr8k.yaml: every kind of row in one run, which no profile has.
seeds: [0, 1]

splits:
  standard: {kind: standard}
  common: {kind: common, pairs: [black_cat, red_bus, dog_jump]}
  rare: {kind: rare, concepts: [horse], keep: 0.3}

models:
  updown:
    architecture: updown
    systems:
      updown: {beam: 5, seeds_on: [standard, common]}
      updown_greedy: {beam: 1, splits: [standard], seeds_on: []}
      updown_early: {beam: 5, step: 1, splits: [common], seeds_on: []}
      updown_rl: {beam: 5, self_critical: true, splits: [standard], seeds_on: []}
      updown_rank: {beam: 10, rerank: embed, splits: [common], seeds_on: []}
      updown_diverse: {beam: 5, diversity: 2, splits: [common], seeds_on: []}
      composer: {beam: 5, plan: {}, splits: [common]}
      composer_first: {beam: 5, edit: {}, splits: [standard, common]}
      composer_first_at_5: {beam: 5, edit: {threshold: 0.05}, splits: [common], seeds_on: []}
      composer_first_at_30: {beam: 5, edit: {threshold: 0.3}, splits: [common], seeds_on: []}
      composer_first_no_text: {beam: 5, edit: {without: [text]}, splits: [common], seeds_on: []}
      composer_first_no_verbs: {beam: 5, edit: {without: [verbs]}, splits: [common], seeds_on: []}
  composer_learned:
    architecture: updown
    train: {compose: {min_count: 2}}
    systems:
      composer_learned: {beam: 5, splits: [common]}
  butr:
    architecture: butr
    systems:
      butr: {beam: 5, splits: [common], seeds_on: []}
      butr_rank: {beam: 10, rerank: own, splits: [common, rare], seeds_on: []}
  analogy:
    architecture: analogy
    systems:
      analogy: {beam: 5, seeds_on: [common]}
      analogy_rank: {beam: 10, rerank: embed, splits: [common, rare], seeds_on: []}
      analogy_debiased: {beam: 5, prior_weight: 0.3, splits: [common], seeds_on: []}
      analogy_rl: {beam: 5, self_critical: true, splits: [standard], seeds_on: []}
      analogy_k3_2: {beam: 5, splits: [common], seeds_on: [], prototypes: {count: 2}}
  analogy_composing:
    architecture: analogy
    train: {compose: {min_count: 2}}
    systems:
      analogy_composing: {beam: 5, splits: [common], seeds_on: []}
  analogy_cover:
    architecture: analogy
    prototypes: {whole_pool: true}
    systems:
      analogy_cover: {beam: 5, splits: [common], seeds_on: []}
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
  analogy_k2:
    architecture: analogy
    prototypes: {count: 2}
    systems:
      analogy_k2: {beam: 5, splits: [common], seeds_on: []}
  analogy_vse:
    architecture: analogy
    prototypes: {retriever: vse}
    systems:
      analogy_vse: {beam: 5, splits: [common], seeds_on: []}
  modules:
    architecture: modules
    options: {vectors: learned}
    systems:
      modules: {beam: 5, beams: {standard: 1}, splits: [standard, common], seeds_on: []}
  modules_no_attributes:
    architecture: modules
    options: {vectors: learned, attributes: []}
    train: {epochs: 2}
    systems:
      modules_no_attributes: {beam: 1, splits: [standard], seeds_on: []}
  analogy_transformer:
    architecture: analogy_transformer
    options: {layers: 2, heads: 4, widening: 2}
    systems:
      analogy_transformer: {beam: 5, splits: [common], seeds_on: []}

variants:
  seen: {systems: {updown: {}}, splits: [common], seen: true}
  closed:
    systems: {updown: {}, composer_first: {}, analogy: {seeds_on: []}, analogy_rank: {rerank: vse}}
    splits: [common]
    regions: {grid: {backbone: facebook/dinov2-small, image_size: 224, cells: 4}}
    embed: {backend: none}
    prototypes: {retriever: grid}
    evidence: {text: false}
  half:
    systems: {updown: {seeds_on: []}, analogy: {seeds_on: []}}
    splits: [common]
    share: 0.5
  fp32: {systems: {updown: {seeds_on: []}}, splits: [standard], precision: fp32}

outside:
  smolvlm: {model: HuggingFaceTB/SmolVLM-256M-Instruct, splits: [common], sample: 200}
