"""Write the report."""

from captioning.base.settings import load_settings
from captioning.experiment.params import ReportConfig
from captioning.experiment.plan import Plan
from captioning.reporting.report import write_report
from captioning.reporting.run import Run
from stages.common import Context, run


def main(stage: Context) -> None:
    plan = Plan(stage.settings["params"])
    write_report(Run.read(plan), load_settings(ReportConfig, plan.params["report"], "report"))


if __name__ == "__main__":
    run("report", main)
