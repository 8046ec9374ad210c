# Which of RAC's parts matter? This runs its ablations, the UR baseline and the rare-concept split.
# Each section here replaces that section of flickr8k.yaml. A split with no settings keeps its settings from there.
profile: flickr8k_rac

splits:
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
  butr:
    architecture: butr
    options: {margin: 0.2, alpha: 2.5}
    systems:
      butr: {beam: 5}
      butr_rank: {beam: 100, rerank: own}
  analogy:
    architecture: analogy
    systems:
      analogy: {beam: 5}
      analogy_rank: {beam: 100, rerank: embed}
      analogy_debiased: {beam: 5, prior_weight: 0.3, splits: [common]}
      analogy_k3_2: {beam: 5, splits: [common], prototypes: {count: 2}}
      analogy_k3_5: {beam: 5, splits: [common], prototypes: {count: 5}}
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
  analogy_k1:
    architecture: analogy
    prototypes: {count: 1}
    systems:
      analogy_k1: {beam: 5, splits: [common]}
  analogy_k2:
    architecture: analogy
    prototypes: {count: 2}
    systems:
      analogy_k2: {beam: 5, splits: [common]}
      analogy_k2_3: {beam: 5, splits: [common], prototypes: {count: 3}}
  analogy_k5:
    architecture: analogy
    prototypes: {count: 5}
    systems:
      analogy_k5: {beam: 5, splits: [common]}
      analogy_k5_3: {beam: 5, splits: [common], prototypes: {count: 3}}
  analogy_vse:
    architecture: analogy
    prototypes: {retriever: vse}
    systems:
      analogy_vse: {beam: 5, splits: [common]}
  analogy_gradients:
    architecture: analogy
    options: {prototype_gradients: true}
    systems:
      analogy_gradients: {beam: 5, splits: [common]}
  transformer:
    architecture: transformer
    options: {layers: 2, heads: 4, widening: 2}
    systems:
      transformer: {beam: 5, splits: [common]}
  analogy_transformer:
    architecture: analogy_transformer
    options: {layers: 2, heads: 4, widening: 2}
    systems:
      analogy_transformer: {beam: 5, splits: [common]}

variants:
  half:  # train on half of the training images
    systems: {updown: {}, analogy: {}}
    splits: [common]
    share: 0.5
    train: {epochs: 3}
  quarter:
    systems: {updown: {}, analogy: {}}
    splits: [common]
    share: 0.25
    train: {epochs: 4}
