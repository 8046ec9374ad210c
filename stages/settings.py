"""Check params.yaml and the tools that it calls for."""

from captioning.doctor import check_needs
from captioning.fingerprints import write_fingerprints
from captioning.params import check_params
from captioning.plan import Plan
from stages.common import params, run


def main() -> None:
    checked = check_params(params())
    check_needs(checked)
    write_fingerprints(checked, Plan(params()))


if __name__ == "__main__":
    run("settings", main)
