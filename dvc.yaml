# The definition of each kind of stage: its command, files and keys of params.yaml.
# docs/architecture.md explains it.
#
# plan.json lists the stages of each kind that params.yaml calls for. `captioning update .` writes
# that file, and gives each stage the values that its definition here asks for:
#
#   item.regions, item.training...  The path of that input, for the stage's split and variant.
#   item.key.models/MODEL/train     That key of params.yaml, with the stage's model in place of MODEL.
#
# DVC has no optional dependencies. So an input that a stage does not read, or a key that params.yaml
# does not have, repeats another of the stage's dependencies.
#
# A stage's file in artifacts/settings has its resolved settings and the version of its code.
# A condition is a split under one variant and seed, such as `common` or `common+closed+1`.
vars:
  - plan.json

stages:
  plan:
    desc: Stop if plan.json is out of date
    cmd: python -m stages.plan
    deps:
      - params.yaml
      - plan.json
      - .dvcignore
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
    params:
      - prepare
    outs:
      - artifacts/dataset

  parse:
    cmd: python -m stages.parse
    deps:
      - artifacts/settings/parse.json
      - artifacts/dataset/captions.parquet
    params:
      - parse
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
      params:
        - detector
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
      params:
        - regions.backend
        - ${item.key.regions/BACKEND}
        - ${item.key.regions/geometry}
        - ${item.key.variants/VARIANT/regions}
        - ${item.key.precision}
        - ${item.key.variants/VARIANT/precision}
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
      params:
        - embed.backend
        - ${item.key.embed/BACKEND}
        - ${item.key.variants/VARIANT/embed}
        - ${item.key.precision}
        - ${item.key.variants/VARIANT/precision}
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
      params:
        - parse
        - ${item.key.splits/SPLIT}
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
      params:
        - parse
        - ${item.key.splits/SPLIT}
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
      params:
        - ${item.key.variants/VARIANT/seen}
        - ${item.key.variants/VARIANT/share}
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
      params:
        - vocabulary
      outs:
        - ${item.folder}/vocabulary.parquet
        - ${item.folder}/training.parquet  # with a digest of the parses that training reads

  vse:
    foreach: ${plan.vse}
    do:
      cmd: python -m stages.vse ${key}
      deps:
        - artifacts/settings/vse@${key}.json
        - ${item.regions}
        - ${item.training}
        - ${item.vocabulary}
      params:
        - vse
        - ${item.key.vse/size}  # DVC's run cache overlooks a nested key called `size`
        - seed
        - ${item.key.splits/SPLIT/seed_offset}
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
        - ${item.regions}
        - ${item.training}
      params:
        - entities
        - seed
        - ${item.key.splits/SPLIT/seed_offset}
      outs:
        - ${item.folder}/entities
      meta: {gpus: 1}

  planner:
    foreach: ${plan.planner}
    do:
      cmd: python -m stages.planner ${key}
      deps:
        - artifacts/settings/planner@${key}.json
        - ${item.regions}
        - ${item.training}
        - ${item.vocabulary}
      params:
        - seed
        - ${item.key.splits/SPLIT/seed_offset}
        - ${item.key.planner}
      outs:
        - ${item.folder}/planner
      meta: {gpus: 1}

  prior:
    foreach: ${plan.prior}
    do:
      cmd: python -m stages.prior ${key}
      deps:
        - artifacts/settings/prior@${key}.json
        - ${item.regions}
        - ${item.training}
        - ${item.vocabulary}
      params:
        - network
        - train
        - seed
        - ${item.key.splits/SPLIT/seed_offset}
        - ${item.key.variants/VARIANT/network}
        - ${item.key.variants/VARIANT/train}
        - ${item.key.precision}
        - ${item.key.variants/VARIANT/precision}
      outs:
        - ${item.folder}/prior
      meta: {gpus: 1}

  evidence:
    foreach: ${plan.evidence}
    do:
      cmd: python -m stages.evidence ${key}
      deps:
        - artifacts/settings/evidence@${key}.json
        - ${item.regions}
        - ${item.embed}
        - ${item.training}
        - ${item.vocabulary}
      params:
        - seed
        - ${item.key.splits/SPLIT/seed_offset}
        - ${item.key.evidence}
        - ${item.key.variants/VARIANT/evidence}
        - ${item.key.embed/backend}
        - ${item.key.embed/BACKEND}
        - ${item.key.variants/VARIANT/embed}
        - ${item.key.precision}
        - ${item.key.variants/VARIANT/precision}
      outs:
        - ${item.folder}/evidence
      meta: {gpus: 1}

  frequencies:
    foreach: ${plan.frequencies}
    do:
      cmd: python -m stages.frequencies ${key}
      deps:
        - artifacts/settings/frequencies@${key}.json
        - ${item.training}
      outs:
        - ${item.folder}/frequencies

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
      params:
        - prototypes
        - seed
        - ${item.key.splits/SPLIT/seed_offset}
        - ${item.key.models/MODEL/prototypes}
        - ${item.key.variants/VARIANT/prototypes}
      outs:
        - ${item.folder}/prototypes/${item.model}.parquet
      meta: {gpus: 1}

  train:
    foreach: ${plan.train}
    do:
      cmd: python -m stages.train ${item.condition} ${item.model}
      deps:
        - artifacts/settings/train@${key}.json
        - ${item.regions}
        - ${item.training}
        - ${item.vocabulary}
        - ${item.prototypes}
      params:
        - network
        - train
        - seed
        - ${item.key.splits/SPLIT/seed_offset}
        - ${item.key.models/MODEL/architecture}
        - ${item.key.models/MODEL/train}
        - ${item.key.variants/VARIANT/train}
        - ${item.key.precision}
        - ${item.key.variants/VARIANT/precision}
        - ${item.key.models/MODEL/options}
        - ${item.key.models/MODEL/network}
        - ${item.key.variants/VARIANT/network}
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
        - ${item.regions}
        - ${item.training}
        - ${item.vocabulary}
        - ${item.prototypes}
        - ${item.folder}/models/${item.model}.safetensors
      params:
        - train
        - seed
        - ${item.key.splits/SPLIT/seed_offset}
        - ${item.key.models/MODEL/architecture}
        - ${item.key.models/MODEL/train}
        - ${item.key.variants/VARIANT/train}
        - ${item.key.precision}
        - ${item.key.variants/VARIANT/precision}
        - ${item.key.self_critical}
        - ${item.key.models/MODEL/self_critical}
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
        - ${item.frequencies}
        - ${item.folder}/models/${item.model}.safetensors
        - ${item.self_critical}
      params:
        - decode
        - seed
        - ${item.key.splits/SPLIT/seed_offset}
        - ${item.key.models/MODEL/systems}
        - ${item.key.variants/VARIANT/systems}
        - ${item.key.prototypes}
        - ${item.key.models/MODEL/prototypes}
        - ${item.key.variants/VARIANT/prototypes}
        - ${item.key.embed/backend}
        - ${item.key.embed/BACKEND}
        - ${item.key.variants/VARIANT/embed}
        - ${item.key.precision}
        - ${item.key.variants/VARIANT/precision}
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
      params:
        - ${item.key.outside/SYSTEM/model}
        - ${item.key.outside/SYSTEM/results}
        - ${item.key.outside/SYSTEM/command}
        - ${item.key.outside/SYSTEM/prompt}
        - ${item.key.outside/SYSTEM/sample}
        - ${item.key.outside/SYSTEM/top}
        - ${item.key.outside/SYSTEM/max_tokens}
        - ${item.key.decode/part}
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
      params:
        - evaluate
        - parse
        - ${item.key.splits/SPLIT}
        - ${item.key.decode/part}
        - ${item.key.precision}
      outs:
        - artifacts/scores/${key}.parquet
      meta: {gpus: 1, brief: true}  # for stanza; most of the time goes to Java

  diagnose:
    foreach: ${plan.diagnose}
    do:
      cmd: python -m stages.diagnose ${key}
      deps:
        - artifacts/settings/diagnose@${key}.json
        - artifacts/dataset/images.parquet
        - artifacts/dataset/captions.parquet
        - artifacts/parses
        - ${item.regions}
        - ${item.folder}
      params:
        - parse
        - decode
        - ${item.key.diagnose}
        - ${item.key.evaluate/matching}
        - ${item.key.splits/SPLIT}
        - ${item.key.precision}
      outs:
        - artifacts/scores/${key}.diagnosis.parquet
      meta: {gpus: 1}

  report:
    cmd: python -m stages.report
    deps:
      - artifacts/settings/report.json
      - artifacts/dataset
      - artifacts/regions
      - artifacts/parses/words.parquet
      - artifacts/splits
      - artifacts/scores
    params:
      - profile
      - report
    outs:
      - reports/${profile}/README.md: {cache: false}
      - reports/${profile}/summary.txt
      - reports/${profile}/scores.md: {cache: false}
      - reports/${profile}/why.md: {cache: false}
      - reports/${profile}/examples.md: {cache: false}
      - reports/${profile}/composer.md: {cache: false}
      - reports/${profile}/setup.md: {cache: false}
      - reports/${profile}/parts.md: {cache: false}
      - reports/${profile}/rac.md: {cache: false}
      - reports/${profile}/cnm.md: {cache: false}
      - reports/${profile}/claims.md: {cache: false}
      - reports/${profile}/plots: {cache: false}
      - reports/${profile}/tables
      - reports/${profile}/metrics.json: {cache: false}
      - reports/${profile}/report.html
      - reports/${profile}/gallery
    metrics:
      - reports/${profile}/headline.json: {cache: false}
