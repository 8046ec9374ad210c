"""The workspace that `make scale` times."""

import pytest
from running import run_stages
from workspaces import edit

from measure.growth import MODEL, make_workspace


@pytest.mark.slow
def test_it_reaches_a_report(tmp_path):
    work = make_workspace(tmp_path, 600)
    edit(work, {"evaluate.metrics": ["cider", "recall"]})
    run_stages(work, rough=True)
    scores = (work / "reports/coco/scores.md").read_text()
    assert MODEL in scores
    assert "composer_first" in scores
