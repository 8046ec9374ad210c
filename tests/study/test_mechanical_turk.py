"""The batch, against a stand-in for Mechanical Turk. The browser answers each request itself.

The stand-in follows Amazon's guides. A task is the layout with each `${column}` replaced by a cell of
the batch, as it is. It is shown in a frame whose address has hitId, assignmentId, workerId and
turkSubmitTo, and it must post a form with that assignmentId to /mturk/externalSubmit. The results
file has the assignment's columns, then Input.*, Answer.*, Approve and Reject.
"""

import csv
import re
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from studies import SECOND, export, tallied

from captioning.study.design import Study

SERVER = "https://localhost"
ASSIGNMENT_COLUMNS = """HITId HITTypeId Title Description Keywords Reward CreationTime MaxAssignments
RequesterAnnotation AssignmentDurationInSeconds AutoApprovalDelayInSeconds Expiration
NumberOfSimilarHITs LifetimeInSeconds AssignmentId WorkerId AssignmentStatus AcceptTime SubmitTime
AutoApprovalTime ApprovalTime RejectionTime RequesterFeedback WorkTimeInSeconds LifetimeApprovalRate
Last30DaysApprovalRate Last7DaysApprovalRate""".split()


class Turk:
    def __init__(self, folder, tab):
        self.folder, self.tab, self.posts = folder, tab, []
        self.layout = (folder / "layout.html").read_text()
        lines = (folder / "batch.csv").read_text(encoding="ascii").splitlines()
        self.batch = list(csv.DictReader(lines))
        assert len(self.batch) == len(lines) - 1  # no cell has a line break
        tab.route("**/*", self._serve)

    def _serve(self, route):
        address = urlsplit(route.request.url)
        if address.path.startswith("/pictures/"):
            return route.fulfill(path=self.folder / address.path[1:])
        if address.path == "/task":
            row = self.batch[int(dict(parse_qsl(address.query))["hitId"])]
            body = re.sub(r"\$\{(.*?)\}", lambda found: row[found[1]], self.layout)
        elif (route.request.method, address.path) == ("POST", "/mturk/externalSubmit"):
            self.posts.append(dict(parse_qsl(route.request.post_data)))
            body = "<p id=thanks>Submitted"
        else:
            frame = (
                f"<iframe src='/task?{address.query}' style='width: 96%; height: 95vh'></iframe>"
            )
            body = f"<meta name=viewport content='width=device-width'>{frame}"
        return route.fulfill(body=body, content_type="text/html")

    def show(self, hit, assignment):
        query = {"hitId": hit, "assignmentId": assignment, "workerId": "W", "turkSubmitTo": SERVER}
        self.tab.goto(f"{SERVER}/worker?{urlencode(query)}")
        return self.tab.frames[1]

    def write_results(self, path, reviews):
        """Each post is the next task's. A review is the status and the Reject cell."""
        inputs = [f"Input.{name}" for name in self.batch[0]]
        with path.open("w", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_ALL)
            writer.writerow([*ASSIGNMENT_COLUMNS, *inputs, "Answer.answer", "Approve", "Reject"])
            for row, post, (status, reject) in zip(self.batch, self.posts, reviews, strict=True):
                known = {"WorkerId": "A1B2", "AssignmentStatus": status, "Keywords": "a, b"}
                cells = [*(known.get(name, "") for name in ASSIGNMENT_COLUMNS), *row.values()]
                writer.writerow([*cells, post["answer"], *(["", reject] if reject else [])])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tab", "wrapper"),
    [("phone", "{}"), ("desktop", "<form method=post>{}</form>")],
    indirect=["tab"],
)
def test_a_batch_is_previewed_answered_reviewed_and_tallied(tmp_path, tab, capsys, wrapper):
    folder = export(tmp_path)
    study, turk = Study.read(folder), Turk(folder / "mturk", tab)
    turk.layout = wrapper.format(turk.layout)  # the requester's site may add a form of its own
    assert not any(cell.startswith(tuple("=+-@")) for row in turk.batch for cell in row.values())
    assert turk.show(0, "ASSIGNMENT_ID_NOT_AVAILABLE").is_disabled("[type=submit]")
    for hit, row in enumerate(turk.batch):
        task, item = turk.show(hit, f"A{hit}"), study.items[row["item"]]
        shown = [f" Caption {n}: {text}" for n, text in enumerate(item.captions, 1)]
        assert task.locator("label").all_text_contents()[:2] == shown
        assert task.evaluate("[...document.images].map(image => image.naturalWidth)") == [448]
        assert task.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert not task.evaluate("document.forms[0].checkValidity()")  # an answer is required
        choice = str(item.captions.index(SECOND[int(item.image)]) + 1)
        task.check(f"[value='{choice}']")
        task.click("[type=submit]")
        task.wait_for_selector("#thanks")
        assert turk.posts[hit] == {"assignmentId": f"A{hit}", "answer": choice}
    reviews = [("Approved", ""), ("Submitted", ""), ("Rejected", ""), ("Submitted", "Too quick")]
    turk.write_results(tmp_path / "Batch_1_batch_results.csv", reviews)
    found = tallied(capsys, folder, tmp_path / "Batch_1_batch_results.csv")
    assert (found["votes"], found["unrated"], found["subsets"]["all"]["b"]) == (2, 2, 1)
