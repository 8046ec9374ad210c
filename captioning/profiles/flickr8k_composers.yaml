# What does each part of the composers add, and do other searches or decoders do as well?
# Each section here replaces that section of flickr8k.yaml. A split with no settings keeps its settings from there.
profile: flickr8k_composers
seeds: [0]

splits:  # the two groups on which the learned composer and MBR were not tuned
  common_3:
  common_4:

models:
  updown:
    architecture: updown
    systems:
      updown: {beam: 5}
      updown_mbr: {beam: 5, search: mbr}
      updown_diverse: {beam: 5, diversity: 2}
      composer: {beam: 5, plan: {}}
      composer_bold: {beam: 5, plan: {lead: true}}
      composer_cautious: {beam: 5, plan: {pair_weight: 0.5}}
      composer_first: {beam: 5, edit: {}}
      composer_first_at_10: {beam: 5, edit: {threshold: 0.1}}
      composer_first_at_30: {beam: 5, edit: {threshold: 0.3}}
      composer_first_no_text: {beam: 5, edit: {without: [text]}}
      composer_first_no_probes: {beam: 5, edit: {without: [probes]}}
      composer_first_no_adjectives: {beam: 5, edit: {without: [adjectives]}}
      composer_first_no_verbs: {beam: 5, edit: {without: [verbs]}}
      composer_first_no_subject: {beam: 5, edit: {without: [subject]}}
  composer_learned:
    architecture: updown
    train: {compose: {}}
    systems:
      composer_learned: {beam: 5}
      composer_mbr: {beam: 5, search: mbr}
      composer_mbr_no_evidence: {beam: 5, search: mbr, options: {evidence: 0}}
  composer_learned_no_swaps:
    architecture: updown
    train: {compose: {swaps: 0}}
    systems:
      composer_learned_no_swaps: {beam: 5}
  analogy:
    architecture: analogy
    options: {prototype_gradients: false}
    systems:
      analogy: {beam: 5}
      analogy_debiased: {beam: 5, prior_weight: 0.3}
  analogy_composing:
    architecture: analogy
    train: {compose: {}}
    systems:
      analogy_composing: {beam: 5}
  transformer:
    architecture: transformer
    options: {layers: 2, heads: 4, widening: 2}
    systems:
      transformer: {beam: 5}
  analogy_transformer:
    architecture: analogy_transformer
    options: {layers: 2, heads: 4, widening: 2}
    systems:
      analogy_transformer: {beam: 5}

variants:
  seen:  # a control: a training set of the same size, with the held-out pairs left in
    systems: {updown: {}, updown_mbr: {}}
    splits: [common]
    seen: true

outside:
  smolvlm: {model: HuggingFaceTB/SmolVLM-256M-Instruct, sample: 100}

diagnose: {samples: 0}
