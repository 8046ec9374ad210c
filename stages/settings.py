"""Check params.yaml and the tools that it calls for."""

from captioning.layout import SETTINGS
from captioning.params import check_params, write_fingerprints
from stages.common import params, run


def main() -> None:
    write_fingerprints(check_params(params()), SETTINGS)


if __name__ == "__main__":
    run("settings", main)
