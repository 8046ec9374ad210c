# The one definition of the pipeline. Files under artifacts/settings stand for what DVC cannot name
# here: a stage's recipe, a local file that a parameter points to, or the code and settings of one
# model on one split.
vars:
  - .captioning/watched.json

stages:
  watch:  # only while params.yaml names a class from outside the library
    matrix:
      what: ${watch}
    cmd: python -m stages.watch ${item.what}
    always_changed: true
    outs:
      - .captioning/watched.json:
          cache: false
          persist: true

  settings:
    cmd: python -m stages.settings
    deps:
      - stages
      - captioning
      - data
      - .captioning/watched.json
    params:
      - params.yaml:
    outs:
      - artifacts/settings

  prepare:
    cmd: python -m stages.prepare
    deps:
      - artifacts/settings/code/prepare.json
      - artifacts/settings/prepare.json
      - ${prepare.path}
    params:
      - prepare
    outs:
      - artifacts/dataset

  detector:
    cmd: python -m stages.detector
    deps:
      - artifacts/settings/code/detector.json
      - artifacts/dataset/boxes
    params:
      - detector
    outs:
      - artifacts/detector
    meta: {gpus: 1}

  regions:
    cmd: python -m stages.regions
    deps:
      - artifacts/settings/code/regions.json
      - artifacts/settings/regions.json
      - artifacts/dataset/images.parquet
      - artifacts/detector
    params:
      - regions.backend
      - regions.${regions.backend}
      - regions.geometry
      - regions.shard_size
    outs:
      - artifacts/regions
    meta: {gpus: 1}

  embed:
    cmd: python -m stages.embed
    deps:
      - artifacts/settings/code/embed.json
      - artifacts/settings/embed.json
      - artifacts/dataset/images.parquet
      - artifacts/regions
    params:
      - embed
    outs:
      - artifacts/embed
    meta: {gpus: 1}

  features:
    cmd: python -m stages.features
    deps:
      - artifacts/settings/code/features.json
      - artifacts/settings/features.json
      - artifacts/dataset/images.parquet
      - artifacts/detector
      - artifacts/regions
    outs:
      - artifacts/features
    meta: {gpus: 1}

  parse:
    cmd: python -m stages.parse
    deps:
      - artifacts/settings/code/parse.json
      - artifacts/settings/parse.json
      - artifacts/dataset/captions.parquet
    params:
      - parse
    outs:
      - artifacts/parses
    meta: {gpus: 1}

  splits:
    matrix:
      split: ${splits}
    cmd: python -m stages.splits ${item.split}
    deps:
      - artifacts/settings/code/splits.json
      - artifacts/settings/splits/${item.split}.json
      - artifacts/dataset/images.parquet
      - artifacts/dataset/captions.parquet
      - artifacts/dataset/lists.parquet
      - artifacts/parses/trees.parquet
    params:
      - splits.${item.split}
    outs:
      - artifacts/splits/${item.split}/split.parquet

  nouns:
    matrix:
      split: ${splits}
    cmd: python -m stages.nouns ${item.split}
    deps:
      - artifacts/settings/code/nouns.json
      - artifacts/settings/parse.json
      - artifacts/settings/splits/${item.split}.json
      - artifacts/dataset/captions.parquet
      - artifacts/dataset/lists.parquet
      - artifacts/splits/${item.split}/split.parquet
    params:
      - parse
      - splits.${item.split}
    outs:
      - artifacts/splits/${item.split}/nouns.parquet
    meta: {gpus: 1}  # for stanza

  vocabulary:
    matrix:
      split: ${splits}
    cmd: python -m stages.vocabulary ${item.split}
    deps:
      - artifacts/settings/code/vocabulary.json
      - artifacts/parses/words.parquet
      - artifacts/splits/${item.split}/split.parquet
    params:
      - vocabulary
    outs:
      - artifacts/splits/${item.split}/vocabulary.parquet

  vse:
    matrix:
      split: ${splits}
    cmd: python -m stages.vse ${item.split}
    deps:
      - artifacts/settings/code/vse.json
      - artifacts/settings/vse/${item.split}.json
      - artifacts/regions
      - artifacts/parses/words.parquet
      - artifacts/splits/${item.split}/split.parquet
      - artifacts/splits/${item.split}/vocabulary.parquet
    params:
      - seed
      - vse
    outs:
      - artifacts/splits/${item.split}/vse
    meta: {gpus: 1}

  entities:
    matrix:
      split: ${splits}
    cmd: python -m stages.entities ${item.split}
    deps:
      - artifacts/settings/code/entities.json
      - artifacts/dataset/images.parquet
      - artifacts/regions
      - artifacts/parses/words.parquet
      - artifacts/splits/${item.split}/split.parquet
    params:
      - seed
      - entities
    outs:
      - artifacts/splits/${item.split}/entities
    meta: {gpus: 1}

  planner:
    matrix:
      split: ${splits}
    cmd: python -m stages.unless_idle planner ${item.split}
    deps:
      - artifacts/settings/runs/${item.split}/planner.json
      - artifacts/regions
      - artifacts/parses
      - artifacts/splits/${item.split}/split.parquet
      - artifacts/splits/${item.split}/vocabulary.parquet
    outs:
      - artifacts/splits/${item.split}/planner
    meta: {gpus: 1}

  prior:
    matrix:
      split: ${splits}
    cmd: python -m stages.unless_idle prior ${item.split}
    deps:
      - artifacts/settings/runs/${item.split}/prior.json
      - artifacts/regions
      - artifacts/parses
      - artifacts/splits/${item.split}/split.parquet
      - artifacts/splits/${item.split}/vocabulary.parquet
    outs:
      - artifacts/splits/${item.split}/prior
    meta: {gpus: 1}

  evidence:
    matrix:
      split: ${splits}
    cmd: python -m stages.unless_idle evidence ${item.split}
    deps:
      - artifacts/settings/runs/${item.split}/evidence.json
      - artifacts/regions
      - artifacts/embed
      - artifacts/parses
      - artifacts/splits/${item.split}/split.parquet
      - artifacts/splits/${item.split}/vocabulary.parquet
    outs:
      - artifacts/splits/${item.split}/evidence
    meta: {gpus: 1}

  prototypes:
    matrix:
      split: ${splits}
      model: ${models}
    cmd: python -m stages.unless_idle prototypes ${item.split} ${item.model}
    deps:
      - artifacts/settings/runs/${item.split}/${item.model}/prototypes.json
      - artifacts/dataset/images.parquet
      - artifacts/regions
      - artifacts/embed
      - artifacts/parses/words.parquet
      - artifacts/splits/${item.split}/split.parquet
      - artifacts/splits/${item.split}/vse
      - artifacts/splits/${item.split}/entities/entities.parquet
    outs:
      - artifacts/splits/${item.split}/prototypes/${item.model}.parquet
    meta: {gpus: 1}

  train:
    matrix:
      split: ${splits}
      model: ${models}
    cmd: python -m stages.unless_idle train ${item.split} ${item.model}
    deps:
      - artifacts/settings/runs/${item.split}/${item.model}/train.json
      - artifacts/regions
      - artifacts/parses
      - artifacts/splits/${item.split}/split.parquet
      - artifacts/splits/${item.split}/vocabulary.parquet
      - artifacts/splits/${item.split}/prototypes/${item.model}.parquet
    outs:
      - artifacts/splits/${item.split}/models/${item.model}.safetensors
    metrics:
      - artifacts/splits/${item.split}/curves/${item.model}/metrics.json
    plots:
      - artifacts/splits/${item.split}/curves/${item.model}/plots:
          x: step
    meta: {gpus: train.processes}

  self_critical:
    matrix:
      split: ${splits}
      model: ${models}
    cmd: python -m stages.unless_idle self_critical ${item.split} ${item.model}
    deps:
      - artifacts/settings/runs/${item.split}/${item.model}/self_critical.json
      - artifacts/regions
      - artifacts/parses/words.parquet
      - artifacts/splits/${item.split}/split.parquet
      - artifacts/splits/${item.split}/vocabulary.parquet
      - artifacts/splits/${item.split}/prototypes/${item.model}.parquet
      - artifacts/splits/${item.split}/models/${item.model}.safetensors
    outs:
      - artifacts/splits/${item.split}/self_critical/${item.model}
    meta: {gpus: train.processes}

  decode:
    matrix:
      split: ${splits}
      model: ${models}
    cmd: python -m stages.unless_idle decode ${item.split} ${item.model}
    deps:
      - artifacts/settings/runs/${item.split}/${item.model}/decode.json
      - artifacts/dataset/images.parquet
      - artifacts/regions
      - artifacts/embed
      - artifacts/parses/words.parquet
      - artifacts/splits/${item.split}/split.parquet
      - artifacts/splits/${item.split}/vocabulary.parquet
      - artifacts/splits/${item.split}/vse
      - artifacts/splits/${item.split}/entities/entities.parquet
      - artifacts/splits/${item.split}/prototypes/${item.model}.parquet
      - artifacts/splits/${item.split}/models/${item.model}.safetensors
      - artifacts/splits/${item.split}/self_critical/${item.model}
      - artifacts/splits/${item.split}/planner
      - artifacts/splits/${item.split}/prior
      - artifacts/splits/${item.split}/evidence
      - artifacts/splits/${item.split}/nouns.parquet
    outs:
      - artifacts/splits/${item.split}/captions/${item.model}
    meta: {gpus: 1}

  variants:  # the stages from vocabulary to decode, for each further seed and each variant
    matrix:
      split: ${splits}
    cmd: python -m stages.variants ${item.split}
    deps:
      - artifacts/settings/code/variants.json
      - artifacts/settings/variants/${item.split}.json
      - artifacts/dataset/images.parquet
      - artifacts/regions
      - artifacts/embed
      - artifacts/features
      - artifacts/parses
      - artifacts/splits/${item.split}/split.parquet
      - artifacts/splits/${item.split}/nouns.parquet
    params:
      - vocabulary
    outs:
      - artifacts/splits/${item.split}/variants:
          persist: true
    meta: {gpus: train.processes, long: true}

  outside:
    matrix:
      split: ${splits}
    cmd: python -m stages.outside ${item.split}
    deps:
      - artifacts/settings/outside/${item.split}.json
      - artifacts/dataset/images.parquet
      - artifacts/dataset/lists.parquet
      - artifacts/splits/${item.split}/split.parquet
      - artifacts/splits/${item.split}/nouns.parquet
    outs:
      - artifacts/splits/${item.split}/outside
    meta: {gpus: 1}

  evaluate:
    matrix:
      split: ${splits}
    cmd: python -m stages.evaluate ${item.split}
    deps:
      - artifacts/settings/code/evaluate.json
      - artifacts/settings/parse.json
      - artifacts/settings/splits/${item.split}.json
      - artifacts/dataset/images.parquet
      - artifacts/dataset/captions.parquet
      - artifacts/parses
      - artifacts/splits/${item.split}/split.parquet
      - artifacts/splits/${item.split}/vocabulary.parquet
      - artifacts/splits/${item.split}/prototypes
      - artifacts/splits/${item.split}/captions
      - artifacts/splits/${item.split}/nouns.parquet
      - artifacts/splits/${item.split}/variants
      - artifacts/splits/${item.split}/outside
      - artifacts/settings/variants/${item.split}.json
      - artifacts/settings/outside/${item.split}.json
      - artifacts/settings/rows.json
    params:
      - evaluate
      - parse
      - decode.part
      - models
      - splits.${item.split}
    outs:
      - artifacts/splits/${item.split}/scores.parquet
    meta: {gpus: 1}  # for stanza

  report:
    cmd: python -m stages.report
    deps:
      - artifacts/settings/code/report.json
      - artifacts/dataset
      - artifacts/regions
      - artifacts/embed
      - artifacts/parses/words.parquet
      - artifacts/splits
      - captioning/reporting/browser.html
    params:
      - profile
      - report
      - prepare.dataset
      - splits
      - models
      - prototypes
      - vse
    outs:
      - reports/${profile}/README.md:
          cache: false
      - reports/${profile}/summary.txt:
          cache: false
      - reports/${profile}/scores.md:
          cache: false
      - reports/${profile}/examples.md:
          cache: false
      - reports/${profile}/composer.md:
          cache: false
      - reports/${profile}/setup.md:
          cache: false
      - reports/${profile}/parts.md:
          cache: false
      - reports/${profile}/rac.md:
          cache: false
      - reports/${profile}/cnm.md:
          cache: false
      - reports/${profile}/claims.md:
          cache: false
      - reports/${profile}/plots:
          cache: false
      - reports/${profile}/tables:
          cache: false
      - reports/${profile}/report.html
      - reports/${profile}/gallery
    metrics:
      - reports/${profile}/metrics.json:
          cache: false
