"""Check params.yaml and the tools that it calls for."""

from captioning.experiment.matrix import Matrix
from captioning.experiment.params import check_params
from captioning.workspace.doctor import check_needs
from captioning.workspace.fingerprints import write_fingerprints
from captioning.workspace.release import check_updated
from stages.common import params, run


def main() -> None:
    check_updated()
    checked = check_params(params())
    check_needs(checked)
    write_fingerprints(checked, Matrix(params()))


if __name__ == "__main__":
    run("settings", main)
