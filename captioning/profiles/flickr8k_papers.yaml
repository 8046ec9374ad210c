# Do the claims of the two papers hold? This has every row that a claim needs.
# Each section here replaces that section of flickr8k.yaml. A split with no settings keeps its settings from there.
# An ablation that needs a training of its own has one seed. Delete its `seeds_on` to give it the others.
profile: flickr8k_papers

splits:
  standard:  # one split tells less of the variance over seeds than four groups do
    kind: standard
    seeds: [0, 1, 2]
  common_1:
  common_2:
  common_3:
  common_4:
  rare:
    kind: rare
    concepts: [bench, boat, car, eat, fly, smile]
    keep: 0.05

models:
  updown:
    architecture: updown
    systems:
      updown: {beam: 5}
      updown_greedy: {beam: 1, splits: [standard]}
      updown_rank: {beam: 100, rerank: embed, splits: [common, rare]}
      updown_rl: {beam: 5, self_critical: true, splits: [standard]}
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
      analogy_rank: {beam: 100, rerank: embed, splits: [common, rare]}
      analogy_rl: {beam: 5, self_critical: true, splits: [standard]}
      analogy_k3_2: {beam: 5, splits: [common], prototypes: {count: 2}}
      analogy_k3_5: {beam: 5, splits: [common], prototypes: {count: 5}}
      analogy_given_vse: {beam: 5, splits: [common], prototypes: {retriever: vse}}
  analogy_cover:
    architecture: analogy
    prototypes: {whole_pool: true}
    systems:
      analogy_cover: {beam: 5, splits: [common]}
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
  modules:
    architecture: modules
    options: {vectors: spacy, object_words: 400, attribute_words: 100}
    network: {embedding: 300}
    systems:
      modules: {beam: 1, splits: [standard]}
  modules_no_attributes:
    architecture: modules
    options: {vectors: spacy, object_words: 400, attribute_words: 100, attributes: []}
    network: {embedding: 300}
    systems:
      modules_no_attributes: {beam: 1, splits: [standard], seeds_on: []}
  modules_no_objects:
    architecture: modules
    options: {vectors: spacy, object_words: 400, attribute_words: 100, objects: none}
    network: {embedding: 300}
    systems:
      modules_no_objects: {beam: 1, splits: [standard], seeds_on: []}
  modules_no_detectors:
    architecture: modules
    options: {vectors: spacy, object_words: 400, attribute_words: 100, attributes: [], objects: none}
    network: {embedding: 300}
    systems:
      modules_no_detectors: {beam: 1, splits: [standard], seeds_on: []}
  modules_noisy_or:
    architecture: modules
    options: {vectors: spacy, object_words: 400, attribute_words: 100, attributes: [], objects: noisy_or}
    network: {embedding: 300}
    systems:
      modules_noisy_or: {beam: 1, splits: [standard], seeds_on: []}

variants: {}
