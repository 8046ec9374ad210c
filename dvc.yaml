# The one definition of the pipeline. A stage's `deps` are its inputs, then every source file that
# its script imports. Files under artifacts/settings stand for what DVC cannot name here: a local
# file that a parameter points to, or the code of one model.
stages:
  settings:
    cmd: python -m stages.settings
    deps:
      - data
      - stages/settings.py
      - captioning
    params:
      - params.yaml:
    outs:
      - artifacts/settings

  prepare:
    cmd: python -m stages.prepare
    deps:
      - artifacts/settings/prepare.json
      - ${prepare.path}
      - stages/prepare.py
      - captioning/artifacts.py
      - captioning/data/coco.py
      - captioning/data/dataset.py
      - captioning/data/drawing.py
      - captioning/data/flickr8k.py
      - captioning/data/folders.py
      - captioning/data/location.py
      - captioning/data/prepare.py
      - captioning/data/scenes.py
      - captioning/textfiles.py
    params:
      - prepare
    outs:
      - artifacts/dataset

  detector:
    cmd: python -m stages.detector
    deps:
      - artifacts/dataset/boxes
      - stages/detector.py
      - captioning/artifacts.py
      - captioning/data/features.py
      - captioning/devices.py
      - captioning/vision/detector.py
      - captioning/vision/detector_training.py
      - captioning/vision/images.py
      - captioning/vision/small_backbone.py
      - captioning/vision/small_detector.yaml
      - captioning/weights.py
    params:
      - detector
    outs:
      - artifacts/detector

  regions:
    cmd: python -m stages.regions
    deps:
      - artifacts/settings/regions.json
      - artifacts/dataset/images.parquet
      - artifacts/detector
      - stages/regions.py
      - captioning/artifacts.py
      - captioning/data/dataset.py
      - captioning/data/features.py
      - captioning/data/location.py
      - captioning/devices.py
      - captioning/vision/backbone.py
      - captioning/vision/detector.py
      - captioning/vision/grid.py
      - captioning/vision/images.py
      - captioning/vision/regions.py
      - captioning/vision/small_backbone.py
    params:
      - regions.backend
      - regions.${regions.backend}
      - regions.geometry
      - regions.batch_size
      - regions.shard_size
    outs:
      - artifacts/regions

  embed:
    cmd: python -m stages.embed
    deps:
      - artifacts/settings/embed.json
      - artifacts/dataset/images.parquet
      - stages/embed.py
      - captioning/artifacts.py
      - captioning/data/dataset.py
      - captioning/data/embeddings.py
      - captioning/data/location.py
      - captioning/devices.py
      - captioning/vision/backbone.py
      - captioning/vision/embedders.py
      - captioning/vision/images.py
    params:
      - embed
    outs:
      - artifacts/embed

  parse:
    cmd: python -m stages.parse
    deps:
      - artifacts/settings/parse.json
      - artifacts/dataset/captions.parquet
      - stages/parse.py
      - captioning/artifacts.py
      - captioning/data/dataset.py
      - captioning/language/concepts.py
      - captioning/language/concepts.yaml
      - captioning/language/lexicon.py
      - captioning/language/parsers.py
      - captioning/language/repair.py
      - captioning/language/scene_graph.py
      - captioning/language/store.py
      - captioning/language/tokens.py
      - captioning/language/tree.py
      - captioning/language/universal.py
      - captioning/textfiles.py
    params:
      - parse
    outs:
      - artifacts/parses

  splits:
    matrix:
      split: ${splits}
    cmd: python -m stages.splits ${item.split}
    deps:
      - artifacts/settings/splits/${item.split}.json
      - artifacts/dataset/images.parquet
      - artifacts/dataset/captions.parquet
      - artifacts/dataset/lists.parquet
      - artifacts/parses/trees.parquet
      - stages/splits.py
      - captioning/artifacts.py
      - captioning/data/dataset.py
      - captioning/data/split.py
      - captioning/data/splitting.py
      - captioning/language/concepts.py
      - captioning/language/concepts.yaml
      - captioning/language/lexicon.py
      - captioning/language/parsers.py
      - captioning/language/repair.py
      - captioning/language/scene_graph.py
      - captioning/language/store.py
      - captioning/language/tokens.py
      - captioning/language/tree.py
      - captioning/language/universal.py
      - captioning/textfiles.py
    params:
      - splits.${item.split}
    outs:
      - artifacts/splits/${item.split}/split.parquet

  vocabulary:
    matrix:
      split: ${splits}
    cmd: python -m stages.vocabulary ${item.split}
    deps:
      - artifacts/parses/words.parquet
      - artifacts/splits/${item.split}/split.parquet
      - stages/vocabulary.py
      - captioning/artifacts.py
      - captioning/data/corpus.py
      - captioning/data/dataset.py
      - captioning/data/split.py
      - captioning/data/vocabulary.py
    params:
      - vocabulary
    outs:
      - artifacts/splits/${item.split}/vocabulary.parquet

  vse:
    matrix:
      split: ${splits}
    cmd: python -m stages.vse ${item.split}
    deps:
      - artifacts/settings/vse.json
      - artifacts/regions
      - artifacts/parses/words.parquet
      - artifacts/splits/${item.split}/split.parquet
      - artifacts/splits/${item.split}/vocabulary.parquet
      - stages/loading.py
      - stages/vse.py
      - captioning/artifacts.py
      - captioning/data/chosen.py
      - captioning/data/corpus.py
      - captioning/data/dataset.py
      - captioning/data/embeddings.py
      - captioning/data/features.py
      - captioning/data/loader.py
      - captioning/data/split.py
      - captioning/data/vocabulary.py
      - captioning/devices.py
      - captioning/models/packing.py
      - captioning/retrieval/vse.py
      - captioning/textfiles.py
      - captioning/weights.py
    params:
      - seed
      - vse
    outs:
      - artifacts/splits/${item.split}/vse

  entities:
    matrix:
      split: ${splits}
    cmd: python -m stages.entities ${item.split}
    deps:
      - artifacts/dataset/images.parquet
      - artifacts/regions
      - artifacts/parses/words.parquet
      - artifacts/splits/${item.split}/split.parquet
      - stages/entities.py
      - captioning/artifacts.py
      - captioning/data/corpus.py
      - captioning/data/dataset.py
      - captioning/data/features.py
      - captioning/data/loader.py
      - captioning/data/split.py
      - captioning/data/vocabulary.py
      - captioning/devices.py
      - captioning/models/packing.py
      - captioning/retrieval/entities.py
      - captioning/weights.py
    params:
      - seed
      - entities
    outs:
      - artifacts/splits/${item.split}/entities

  prototypes:
    matrix:
      split: ${splits}
      model: ${models}
    cmd: python -m stages.prototypes ${item.split} ${item.model}
    deps:
      - artifacts/settings/models/${item.model}.json
      - artifacts/dataset/images.parquet
      - artifacts/regions
      - artifacts/embed
      - artifacts/parses/words.parquet
      - artifacts/splits/${item.split}/split.parquet
      - artifacts/splits/${item.split}/vse
      - artifacts/splits/${item.split}/entities/entities.parquet
      - stages/prototypes.py
      - captioning/artifacts.py
      - captioning/data/chosen.py
      - captioning/data/corpus.py
      - captioning/data/dataset.py
      - captioning/data/embeddings.py
      - captioning/data/features.py
      - captioning/data/loader.py
      - captioning/data/split.py
      - captioning/data/vocabulary.py
      - captioning/devices.py
      - captioning/models/packing.py
      - captioning/retrieval/prototypes.py
    params:
      - prototypes
      - models.${item.model}.architecture
    outs:
      - artifacts/splits/${item.split}/prototypes/${item.model}.parquet

  train:
    matrix:
      split: ${splits}
      model: ${models}
    cmd: python -m stages.train ${item.split} ${item.model}
    deps:
      - artifacts/settings/models/${item.model}.json
      - artifacts/regions
      - artifacts/parses/words.parquet
      - artifacts/splits/${item.split}/split.parquet
      - artifacts/splits/${item.split}/vocabulary.parquet
      - artifacts/splits/${item.split}/prototypes/${item.model}.parquet
      - stages/loading.py
      - stages/train.py
      - captioning/artifacts.py
      - captioning/data/chosen.py
      - captioning/data/corpus.py
      - captioning/data/dataset.py
      - captioning/data/features.py
      - captioning/data/loader.py
      - captioning/data/split.py
      - captioning/data/vocabulary.py
      - captioning/decoding/beam.py
      - captioning/decoding/decode.py
      - captioning/devices.py
      - captioning/models/base.py
      - captioning/models/checkpoint.py
      - captioning/models/entry.py
      - captioning/models/packing.py
      - captioning/training/cider.py
      - captioning/training/job.py
      - captioning/training/probing.py
      - captioning/training/trainer.py
      - captioning/weights.py
    params:
      - seed
      - network
      - train
      - models.${item.model}.architecture
    outs:
      - artifacts/splits/${item.split}/models/${item.model}.safetensors
    metrics:
      - artifacts/splits/${item.split}/curves/${item.model}/metrics.json
    plots:
      - artifacts/splits/${item.split}/curves/${item.model}/plots:
          x: step

  decode:
    matrix:
      split: ${splits}
      model: ${models}
    cmd: python -m stages.decode ${item.split} ${item.model}
    deps:
      - artifacts/settings/models/${item.model}.json
      - artifacts/settings/embed.json
      - artifacts/dataset/images.parquet
      - artifacts/regions
      - artifacts/embed
      - artifacts/parses/words.parquet
      - artifacts/splits/${item.split}/split.parquet
      - artifacts/splits/${item.split}/vocabulary.parquet
      - artifacts/splits/${item.split}/vse
      - artifacts/splits/${item.split}/prototypes/${item.model}.parquet
      - artifacts/splits/${item.split}/models/${item.model}.safetensors
      - stages/decode.py
      - stages/loading.py
      - captioning/artifacts.py
      - captioning/data/chosen.py
      - captioning/data/corpus.py
      - captioning/data/dataset.py
      - captioning/data/embeddings.py
      - captioning/data/features.py
      - captioning/data/loader.py
      - captioning/data/split.py
      - captioning/data/vocabulary.py
      - captioning/decoding/beam.py
      - captioning/decoding/decode.py
      - captioning/decoding/systems.py
      - captioning/devices.py
      - captioning/models/base.py
      - captioning/models/checkpoint.py
      - captioning/models/entry.py
      - captioning/models/packing.py
      - captioning/retrieval/vse.py
      - captioning/vision/backbone.py
      - captioning/vision/embedders.py
      - captioning/vision/images.py
      - captioning/weights.py
    params:
      - decode
      - embed.open_clip
      - models.${item.model}.systems
    outs:
      - artifacts/splits/${item.split}/captions/${item.model}

  evaluate:
    matrix:
      split: ${splits}
    cmd: python -m stages.evaluate ${item.split}
    deps:
      - artifacts/settings/parse.json
      - artifacts/dataset/images.parquet
      - artifacts/dataset/captions.parquet
      - artifacts/splits/${item.split}/split.parquet
      - artifacts/splits/${item.split}/prototypes
      - artifacts/splits/${item.split}/captions
      - stages/evaluate.py
      - captioning/artifacts.py
      - captioning/data/chosen.py
      - captioning/data/dataset.py
      - captioning/data/flickr8k.py
      - captioning/data/folders.py
      - captioning/data/split.py
      - captioning/data/splitting.py
      - captioning/evaluation/diversity.py
      - captioning/evaluation/estimates.py
      - captioning/evaluation/files.py
      - captioning/evaluation/graphs.py
      - captioning/evaluation/hits.py
      - captioning/evaluation/java.py
      - captioning/evaluation/overlap.py
      - captioning/evaluation/recall.py
      - captioning/evaluation/scores.py
      - captioning/evaluation/scoring.py
      - captioning/evaluation/spice.py
      - captioning/language/cache.py
      - captioning/language/concepts.py
      - captioning/language/concepts.yaml
      - captioning/language/lexicon.py
      - captioning/language/parsers.py
      - captioning/language/repair.py
      - captioning/language/scene_graph.py
      - captioning/language/store.py
      - captioning/language/tokens.py
      - captioning/language/tree.py
      - captioning/language/universal.py
      - captioning/models/entry.py
      - captioning/textfiles.py
    params:
      - evaluate
      - parse
      - decode.part
      - models
      - splits.${item.split}
    outs:
      - artifacts/splits/${item.split}/scores.parquet

  report:
    cmd: python -m stages.report
    deps:
      - artifacts/dataset
      - artifacts/regions
      - artifacts/embed
      - artifacts/parses/words.parquet
      - artifacts/splits
      - stages/report.py
      - captioning/artifacts.py
      - captioning/data/chosen.py
      - captioning/data/dataset.py
      - captioning/data/features.py
      - captioning/data/location.py
      - captioning/data/split.py
      - captioning/evaluation/estimates.py
      - captioning/evaluation/scores.py
      - captioning/models/entry.py
      - captioning/reporting/gallery.py
      - captioning/reporting/markdown.py
      - captioning/reporting/parts.py
      - captioning/reporting/plots.py
      - captioning/reporting/provenance.py
      - captioning/reporting/report.py
      - captioning/reporting/results.py
      - captioning/reporting/run.py
      - captioning/textfiles.py
      - captioning/vision/images.py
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
      - reports/${profile}/parts.md:
          cache: false
      - reports/${profile}/plots:
          cache: false
      - reports/${profile}/gallery
    metrics:
      - reports/${profile}/metrics.json:
          cache: false
