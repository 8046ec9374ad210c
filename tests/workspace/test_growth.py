"""The workspace that `make scale` times."""

import pytest
from running import run_stages

from measure.growth import MODEL, make_workspace


@pytest.mark.slow
def test_it_reaches_a_report(tmp_path):
    work = make_workspace(tmp_path, 600)
    run_stages(work)
    scores = (work / "reports/coco/scores.md").read_text()
    assert MODEL in scores
    assert "composer_first" in scores
