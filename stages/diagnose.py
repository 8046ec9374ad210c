"""Measure, for each trained model on one split, what its features and likelihoods show of the pairs."""

from dataclasses import replace
from functools import cache

from captioning.benchmark.split import Split
from captioning.datasets.dataset import read_captions
from captioning.diagnosis.config import DiagnoseConfig
from captioning.diagnosis.examination import Examination
from captioning.evaluation.scores import Scores, write_scores
from captioning.experiment.loading import open_loader, system_files, training_lengths
from captioning.experiment.networks import TrainedNetwork
from captioning.experiment.scoring import image_rows, split_scorer
from captioning.store.features import RegionStore
from captioning.store.layout import DATASET, SplitFiles
from captioning.systems.components import Components
from captioning.systems.config import DecodeConfig, SystemConfig
from captioning.vision.embedders.registry import NO_EMBEDDER, EmbedConfig
from stages.common import Context, run


def main(stage: Context, split: str) -> None:
    device, decoding = stage.device(), stage.setting(DecodeConfig, "decode")
    scorer, captions = split_scorer(split, stage.settings), read_captions(DATASET)
    examination = Examination(scorer, image_rows(), stage.setting(DiagnoseConfig, "diagnose"))

    @cache
    def probe(condition: str, own: tuple[str, ...]) -> Scores:
        files = SplitFiles(condition, own)
        training = Split.read(files.split).train
        return examination.probe(RegionStore(files.regions), training, captions, device)

    found: dict[str, Scores] = {}
    for network in stage.setting(list[TrainedNetwork], "networks"):
        files = SplitFiles(network.condition, network.own)
        stored = system_files(
            files, network.model, SystemConfig(self_critical=network.self_critical)
        )
        components = Components(
            stored, EmbedConfig(NO_EMBEDDER), device, trust_code=True, step=network.step
        )
        model = components.model
        chosen = files.system_prototypes(network.model, network.system)
        loader = open_loader(files, chosen if model.needs_prototypes else None)
        scores = probe(network.condition, tuple(network.own))
        estimates = scores.estimates | examination.preference(components, loader)
        fitted = decoding.fitted(training_lengths(files, model.make_tokenizer(model.options)))
        estimates |= examination.samples(components, loader, fitted)
        found |= dict.fromkeys(network.rows, replace(scores, estimates=estimates))
        controlled = set(network.rows) & set(examination.config.both_words)
        if controlled and model.needs_prototypes:
            training = Split.read(files.split).train
            for name, own in examination.both_words(components, loader, training, fitted).items():
                found |= {f"{row}@{name}": own for row in sorted(controlled)}
    write_scores(stage.files.diagnosis, found, {})


if __name__ == "__main__":
    run("diagnose", main)
