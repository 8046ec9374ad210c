# What does self-critical training add?
# Each section here replaces that section of flickr8k.yaml. A split with no settings keeps its settings from there.
profile: flickr8k_rl

seeds: [0, 1, 2]

splits:
  standard:

models:
  updown:
    architecture: updown
    systems:
      updown: {beam: 5}
      updown_rl: {beam: 5, self_critical: true}
  analogy:
    architecture: analogy
    systems:
      analogy: {beam: 5}
      analogy_rl: {beam: 5, self_critical: true}

variants: {}
