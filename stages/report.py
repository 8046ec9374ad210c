"""Write the report."""

from captioning.experiment.params import ReportConfig
from captioning.reporting.report import write_report
from captioning.reporting.run import Run
from stages.common import params, run, setting


def main() -> None:
    write_report(Run.read(params()), setting(ReportConfig, "report"))


if __name__ == "__main__":
    run("report", main)
