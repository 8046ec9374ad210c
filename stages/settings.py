"""Check params.yaml and the tools that it calls for."""

from captioning.devices import pick_device
from captioning.fingerprints import write_fingerprints
from captioning.params import check_params
from captioning.plan import Plan
from stages.common import params, run


def main() -> None:
    checked = check_params(params())
    checked.evaluate.check_tools()
    pick_device(checked.device)
    write_fingerprints(checked, Plan(params()))


if __name__ == "__main__":
    run("settings", main)
