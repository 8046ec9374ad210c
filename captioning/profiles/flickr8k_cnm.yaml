# Which of CNM's parts matter?
# Each section here replaces that section of flickr8k.yaml. A split with no settings keeps its settings from there.
profile: flickr8k_cnm

seeds: [0, 1, 2]

splits:
  standard:

models:
  updown:
    architecture: updown
    systems:
      updown_greedy: {beam: 1}
  modules:
    architecture: modules
    options: {vectors: spacy, object_words: 400, attribute_words: 100}
    network: {embedding: 300}
    systems:
      modules: {beam: 1}
  modules_no_attributes:
    architecture: modules
    options: {vectors: spacy, object_words: 400, attribute_words: 100, attributes: []}
    network: {embedding: 300}
    systems:
      modules_no_attributes: {beam: 1}
  modules_no_objects:
    architecture: modules
    options: {vectors: spacy, object_words: 400, attribute_words: 100, objects: none}
    network: {embedding: 300}
    systems:
      modules_no_objects: {beam: 1}
  modules_no_detectors:
    architecture: modules
    options: {vectors: spacy, object_words: 400, attribute_words: 100, attributes: [], objects: none}
    network: {embedding: 300}
    systems:
      modules_no_detectors: {beam: 1}
  modules_noisy_or:
    architecture: modules
    options: {vectors: spacy, object_words: 400, attribute_words: 100, attributes: [], objects: noisy_or}
    network: {embedding: 300}
    systems:
      modules_noisy_or: {beam: 1}

variants: {}
