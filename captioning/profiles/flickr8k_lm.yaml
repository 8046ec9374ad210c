# Can a pretrained language model say the held-out pairs?
# Each section here replaces that section of flickr8k.yaml. A split with no settings keeps its settings from there.
profile: flickr8k_lm
seeds: [0]

splits:
  standard:
  common_1:

models:
  updown:
    architecture: updown
    systems:
      updown: {beam: 5}
  lm:
    architecture: lm
    options: {model: HuggingFaceTB/SmolLM2-135M, tuning: lora}
    train: {optimizer: adam, epochs: 1, images_per_batch: 10, captions_per_image: 3, learning_rate: 0.001, warm_up: 10, cool_down: 250, validation_images: 100, validation_beam: 1}
    systems:
      lm: {beam: 5}
      lm_mbr: {beam: 5, search: mbr, options: {samples: 32}, splits: [common]}
      lm_at_40: {beam: 5, step: 40, splits: [common]}
      lm_at_150: {beam: 5, step: 150, splits: [common]}
  lm_scratch:
    architecture: lm
    options: {model: HuggingFaceTB/SmolLM2-135M, tuning: full, pretrained: false}
    train: {optimizer: adam, epochs: 1, images_per_batch: 10, captions_per_image: 3, learning_rate: 0.0003, warm_up: 20, cool_down: 250, validation_images: 100, validation_beam: 1}
    systems:
      lm_scratch: {beam: 5, splits: [common]}

variants:
  seen:  # a control: a training set of the same size, with the held-out pairs left in
    systems: {updown: {}, lm: {}, lm_at_40: {}, lm_scratch: {}}
    splits: [common]
    seen: true

diagnose: {samples: 0}
