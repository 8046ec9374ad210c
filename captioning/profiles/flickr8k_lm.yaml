# Does a pretrained language model compose?
# Each section here takes the place of that in flickr8k.yaml.
profile: flickr8k_lm

splits:
  standard:
    kind: standard
  common_1:
    kind: common
    pairs: [black_dog, red_shirt, big_dog, big_wave, woman_ride, man_jump]
    controls: 100

models:
  updown:
    architecture: updown
    systems:
      updown: {beam: 5}
  lm:
    architecture: lm
    options: {model: HuggingFaceTB/SmolLM2-135M, tuning: lora}
    network: {hidden: 512, dropout: 0.1}
    train: {epochs: 1, images_per_batch: 10, learning_rate: 0.001, warm_up: 10, max_words: 24, validation_images: 50, validation_beam: 1, validation_max_words: 24}
    systems:
      lm: {beam: 5}
      lm_at_50: {beam: 5, step: 50, splits: [common]}
      lm_at_150: {beam: 5, step: 150, splits: [common]}
  lm_scratch:
    architecture: lm
    options: {model: HuggingFaceTB/SmolLM2-135M, tuning: full, pretrained: false}
    network: {hidden: 512, dropout: 0.1}
    train: {epochs: 1, images_per_batch: 10, learning_rate: 0.0003, warm_up: 50, max_words: 24, validation_images: 50, validation_beam: 1, validation_max_words: 24}
    systems:
      lm_scratch: {beam: 5, splits: [common]}
      lm_scratch_at_50: {beam: 5, step: 50, splits: [common]}
      lm_scratch_at_150: {beam: 5, step: 150, splits: [common]}

variants:
  seen:  # as many training images, with the held-out pairs left in
    systems: {updown: {}, lm: {}, lm_scratch: {}}
    splits: [common]
    seen: true

decode: {part: test, max_words: 24, keep: 5, rows: 500}
