# How much of the gain on held-out pairs comes from the search, and how much from the training?
# Each section here replaces that section of flickr8k.yaml. A split with no settings keeps its settings from there.
profile: flickr8k_mbr

models:
  updown:
    architecture: updown
    systems:
      updown: {beam: 5}
      updown_mbr: {beam: 5, search: mbr}
  composer_learned:
    architecture: updown
    train: {compose: {}}
    systems:
      composer_learned: {beam: 5}
      composer_mbr: {beam: 5, search: mbr}
      composer_mbr_no_evidence: {beam: 5, search: mbr, options: {evidence: 0}, splits: [common]}

variants:
  seen:  # a control: a training set of the same size, with the held-out pairs left in
    systems: {updown: {}, updown_mbr: {}}
    splits: [common]
    seen: true

evaluate:
  metrics: [bleu, cider, spice, clipscore, recall]
  top: 5
  corenlp: null
