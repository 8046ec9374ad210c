# `init --profile demo --ablations` applies these settings over demo.yaml, and then adds the papers' ablations.
embed:
  backend: dual
  dual: {model: google/siglip-base-patch16-224}

splits:
  rare:
    kind: rare
    concepts: [horse, sleep]
    keep: 0.05

models:
  updown:
    systems:
      updown_rl: {beam: 5, self_critical: true, splits: [standard]}
      updown_rank: {beam: 100, splits: [common, rare]}
      updown_diverse: {beam: 5, diversity: 2, splits: [common]}
      composer_first: {splits: [standard, common]}
      composer_first_at_10: {beam: 5, edit: {threshold: 0.1}, splits: [common]}
      composer_first_at_60: {beam: 5, edit: {threshold: 0.6}, splits: [common]}
      composer_first_no_adjectives: {beam: 5, edit: {without: [adjectives]}, splits: [common]}
      composer_first_no_verbs: {beam: 5, edit: {without: [verbs]}, splits: [common]}
      composer_first_no_subject: {beam: 5, edit: {without: [subject]}, splits: [common]}
  analogy:
    systems:
      analogy_rank: {beam: 100, splits: [common, rare]}
      analogy_debiased: {beam: 5, prior_weight: 0.3, splits: [common]}
      analogy_rl: {beam: 5, self_critical: true, splits: [standard]}
  butr:
    architecture: butr
    options: {margin: 0.2, alpha: 2.5}
    systems:
      butr: {beam: 5, splits: [common]}
      butr_rank: {beam: 100, rerank: own, splits: [common]}
  analogy_mean:
    architecture: analogy
    options: {pooling: mean}
    systems:
      analogy_mean: {beam: 5, splits: [common]}
  transformer:
    architecture: transformer
    options: {layers: 1, heads: 4, widening: 2}
    systems:
      transformer: {beam: 5, splits: [common]}
  analogy_transformer:
    architecture: analogy_transformer
    options: {layers: 1, heads: 4, widening: 2}
    systems:
      analogy_transformer: {beam: 5, splits: [common]}

variants:
  seen:  # a control: a training set of the same size, with the held-out pairs left in
    systems: {updown: {}}
    splits: [common]
    seen: true

evaluate:
  metrics: [bleu, meteor, rouge, cider, graph, recall, diversity]
