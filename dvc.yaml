# The one definition of the pipeline. docs/architecture.md explains it.
#
# plan.json lists the stages that params.yaml calls for: one for each piece of work.
# artifacts/settings has a file for each stage, with its part of params.yaml and its recipe's version.
# A condition is a split under one variant and seed, such as `common` or `common+closed+1`.
vars:
  - plan.json

stages:
  plan:
    desc: Bring plan.json up to date, and run the stages that an edit to params.yaml has added
    cmd: python -m stages.plan
    deps:
      - params.yaml
      - plan.json
      - .captioning

  inputs:
    foreach: ${plan.inputs}
    do:
      desc: Notice a change to the library, or to a file or folder of yours
      cmd: python -m stages.inputs ${key}
      deps:
        - ${item.path}
      outs:
        - artifacts/inputs/${key}.json

  links:
    foreach: ${plan.links}
    do:
      desc: Notice a change to a folder of yours with linked subfolders, which DVC does not look into
      cmd: python -m stages.inputs ${key}
      always_changed: true
      outs:
        - artifacts/inputs/${key}.json

  settings:
    desc: Check params.yaml and the tools that it calls for, and write each stage's settings
    cmd: python -m stages.settings
    deps:
      - artifacts/inputs
      - ${prepare.path}
    params:
      - params.yaml:
    outs:
      - artifacts/settings:
          persist: true

  prepare:
    cmd: python -m stages.prepare
    deps:
      - artifacts/settings/prepare.json
    outs:
      - artifacts/dataset

  parse:
    cmd: python -m stages.parse
    deps:
      - artifacts/settings/parse.json
      - artifacts/dataset/captions.parquet
    outs:
      - artifacts/parses
    meta: {gpus: 1}  # for stanza

  detector:
    foreach: ${plan.detector}
    do:
      cmd: python -m stages.detector ${key}
      deps:
        - artifacts/settings/detector@${key}.json
        - artifacts/dataset/boxes
      outs:
        - artifacts/detector
      meta: {gpus: 1}

  regions:
    foreach: ${plan.regions}
    do:
      cmd: python -m stages.regions ${key}
      deps:
        - artifacts/settings/regions@${key}.json
        - artifacts/dataset/images.parquet
        - ${item.detector}
      outs:
        - ${item.folder}/regions
      meta: {gpus: 1}

  embed:
    foreach: ${plan.embed}
    do:
      cmd: python -m stages.embed ${key}
      deps:
        - artifacts/settings/embed@${key}.json
        - artifacts/dataset/images.parquet
        - ${item.regions}
      outs:
        - ${item.folder}/embed
      meta: {gpus: 1}

  splits:
    foreach: ${plan.splits}
    do:
      cmd: python -m stages.splits ${key}
      deps:
        - artifacts/settings/splits@${key}.json
        - artifacts/dataset/images.parquet
        - artifacts/dataset/captions.parquet
        - artifacts/dataset/lists.parquet
      outs:
        - ${item.folder}/split.parquet
      meta: {gpus: 1}  # for stanza

  nouns:
    foreach: ${plan.nouns}
    do:
      cmd: python -m stages.nouns ${key}
      deps:
        - artifacts/settings/nouns@${key}.json
        - artifacts/dataset/captions.parquet
        - artifacts/dataset/lists.parquet
        - ${item.folder}/split.parquet
      outs:
        - ${item.folder}/nouns.parquet
      meta: {gpus: 1}  # for stanza

  sample:
    foreach: ${plan.sample}
    do:
      cmd: python -m stages.sample ${key}
      deps:
        - artifacts/settings/sample@${key}.json
        - artifacts/dataset/lists.parquet
        - ${item.whole_split}
      outs:
        - ${item.folder}/split.parquet

  vocabulary:
    foreach: ${plan.vocabulary}
    do:
      cmd: python -m stages.vocabulary ${key}
      deps:
        - artifacts/settings/vocabulary@${key}.json
        - artifacts/parses
        - ${item.folder}/split.parquet
      outs:
        - ${item.folder}/vocabulary.parquet
        - ${item.folder}/training.parquet

  vse:
    foreach: ${plan.vse}
    do:
      cmd: python -m stages.vse ${key}
      deps:
        - artifacts/settings/vse@${key}.json
        - artifacts/parses/words.parquet
        - ${item.regions}
        - ${item.training}
        - ${item.vocabulary}
      outs:
        - ${item.folder}/vse
      meta: {gpus: 1}

  entities:
    foreach: ${plan.entities}
    do:
      cmd: python -m stages.entities ${key}
      deps:
        - artifacts/settings/entities@${key}.json
        - artifacts/dataset/images.parquet
        - artifacts/parses/words.parquet
        - ${item.regions}
        - ${item.training}
      outs:
        - ${item.folder}/entities
      meta: {gpus: 1}

  planner:
    foreach: ${plan.planner}
    do:
      cmd: python -m stages.planner ${key}
      deps:
        - artifacts/settings/planner@${key}.json
        - artifacts/parses
        - ${item.regions}
        - ${item.training}
        - ${item.vocabulary}
      outs:
        - ${item.folder}/planner
      meta: {gpus: 1}

  prior:
    foreach: ${plan.prior}
    do:
      cmd: python -m stages.prior ${key}
      deps:
        - artifacts/settings/prior@${key}.json
        - artifacts/parses
        - ${item.regions}
        - ${item.training}
        - ${item.vocabulary}
      outs:
        - ${item.folder}/prior
      meta: {gpus: 1}

  evidence:
    foreach: ${plan.evidence}
    do:
      cmd: python -m stages.evidence ${key}
      deps:
        - artifacts/settings/evidence@${key}.json
        - artifacts/parses
        - ${item.regions}
        - ${item.embed}
        - ${item.training}
        - ${item.vocabulary}
      outs:
        - ${item.folder}/evidence
      meta: {gpus: 1}

  prototypes:
    foreach: ${plan.prototypes}
    do:
      cmd: python -m stages.prototypes ${item.condition} ${item.model}
      deps:
        - artifacts/settings/prototypes@${key}.json
        - artifacts/dataset/images.parquet
        - artifacts/parses/words.parquet
        - ${item.regions}
        - ${item.embed}
        - ${item.training}
        - ${item.vse}
        - ${item.entities}
      outs:
        - ${item.folder}/prototypes/${item.model}.parquet
      meta: {gpus: 1}

  train:
    foreach: ${plan.train}
    do:
      cmd: python -m stages.train ${item.condition} ${item.model}
      deps:
        - artifacts/settings/train@${key}.json
        - artifacts/parses
        - ${item.regions}
        - ${item.training}
        - ${item.vocabulary}
        - ${item.prototypes}
      outs:
        - ${item.folder}/models/${item.model}.safetensors
        - ${item.folder}/curves/${item.model}/metrics.json
      plots:
        - ${item.folder}/curves/${item.model}/plots:
            x: step
      meta: {gpus: train.processes}

  self_critical:
    foreach: ${plan.self_critical}
    do:
      cmd: python -m stages.self_critical ${item.condition} ${item.model}
      deps:
        - artifacts/settings/self_critical@${key}.json
        - artifacts/parses/words.parquet
        - ${item.regions}
        - ${item.training}
        - ${item.vocabulary}
        - ${item.prototypes}
        - ${item.folder}/models/${item.model}.safetensors
      outs:
        - ${item.folder}/self_critical/${item.model}
      meta: {gpus: train.processes}

  decode:
    foreach: ${plan.decode}
    do:
      cmd: python -m stages.decode ${item.condition} ${item.model}
      deps:
        - artifacts/settings/decode@${key}.json
        - artifacts/dataset/images.parquet
        - artifacts/parses/words.parquet
        - ${item.regions}
        - ${item.embed}
        - ${item.split}
        - ${item.nouns}
        - ${item.vocabulary}
        - ${item.vse}
        - ${item.entities}
        - ${item.planner}
        - ${item.prior}
        - ${item.evidence}
        - ${item.folder}/models/${item.model}.safetensors
        - ${item.self_critical}
      outs:
        - ${item.folder}/captions/${item.model}
      meta: {gpus: 1}

  external:
    foreach: ${plan.external}
    do:
      cmd: python -m stages.external ${item.split} ${item.system}
      deps:
        - artifacts/settings/external@${key}.json
        - artifacts/dataset/images.parquet
        - artifacts/dataset/captions.parquet
        - artifacts/dataset/lists.parquet
        - ${item.whole_split}
        - ${item.nouns}
      outs:
        - ${item.folder}/outside/${item.system}.json
      meta: {gpus: 1}

  evaluate:
    foreach: ${plan.evaluate}
    do:
      cmd: python -m stages.evaluate ${key}
      deps:
        - artifacts/settings/evaluate@${key}.json
        - artifacts/dataset/images.parquet
        - artifacts/dataset/captions.parquet
        - artifacts/parses
        - ${item.folder}
      outs:
        - artifacts/scores/${key}.parquet
      meta: {gpus: 1}  # for stanza

  report:
    cmd: python -m stages.report
    deps:
      - artifacts/settings/report.json
      - artifacts/dataset
      - artifacts/regions
      - artifacts/parses/words.parquet
      - artifacts/splits
      - artifacts/scores
    outs:
      - reports/${profile}/README.md: {cache: false}
      - reports/${profile}/summary.txt: {cache: false}
      - reports/${profile}/scores.md: {cache: false}
      - reports/${profile}/examples.md: {cache: false}
      - reports/${profile}/composer.md: {cache: false}
      - reports/${profile}/setup.md: {cache: false}
      - reports/${profile}/parts.md: {cache: false}
      - reports/${profile}/rac.md: {cache: false}
      - reports/${profile}/cnm.md: {cache: false}
      - reports/${profile}/claims.md: {cache: false}
      - reports/${profile}/plots: {cache: false}
      - reports/${profile}/tables: {cache: false}
      - reports/${profile}/metrics.json: {cache: false}
      - reports/${profile}/report.html
      - reports/${profile}/gallery
    metrics:
      - reports/${profile}/headline.json: {cache: false}
