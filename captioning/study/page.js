const $ = id => document.getElementById(id);
const items = JSON.parse($("items").textContent);
const answers = [...$("answers").children];
const SLOT = `captioning-study-${items[0].name}`;
// Nobody judges a picture this soon after the last one, so such a vote is half of a double tap.
const SHORTEST_LOOK_MS = 400;

// `votes` answers the first items, in order. `revision` counts every vote and correction, so that
// the tally can tell a rater's last file. `saved` is the revision that was last downloaded.
function newBallot() {
  const rater = `r${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
  return {rater, votes: [], revision: 0, saved: 0};
}

let ballot = newBallot();
let hasStorage = true;
let position = 0;
let lastVoteAt = -Infinity;

// Tabs share the stored ballot. Each change starts from it, so that no tab undoes another's votes.
function load() {
  if (!hasStorage) return;
  try {
    const stored = JSON.parse(localStorage.getItem(SLOT));
    if (stored) ballot = {revision: stored.votes.length, saved: 0, ...stored};
  } catch {
    hasStorage = false;
  }
}

function store() {
  if (!hasStorage) return;
  try {
    localStorage.setItem(SLOT, JSON.stringify(ballot));
  } catch {
    hasStorage = false;
  }
}

const isUnsaved = () => ballot.saved !== ballot.revision;

function show() {
  const item = items[position], count = ballot.votes.length;
  $("question").hidden = !item;
  $("done").hidden = Boolean(item);
  $("next-rater").hidden = Boolean(item) || isUnsaved();
  $("unstored").hidden = hasStorage;
  $("back").disabled = position === 0;
  $("forward").disabled = position >= count;
  $("save").disabled = count === 0;
  $("position").textContent = item ? `Picture ${position + 1} of ${items.length}` : "Finished";
  $("progress").textContent = `${count} answered` + (count > 0 && !isUnsaved() ? " and saved" : "");
  if (!item) return;
  $("picture").src = `data:image/jpeg;base64,${item.picture}`;
  item.captions.forEach((text, side) => { answers[side].lastChild.textContent = text.trim(); });
  for (const button of answers) {
    button.setAttribute("aria-pressed", ballot.votes[position] === button.value);
  }
}

function goTo(target) {
  position = Math.max(0, Math.min(target, ballot.votes.length));
  show();
}

function vote(answer) {
  if (position === items.length || performance.now() - lastVoteAt < SHORTEST_LOOK_MS) return;
  lastVoteAt = performance.now();
  const {rater} = ballot;
  load();
  if (ballot.rater !== rater) return goTo(Infinity);  // another tab has started a new ballot
  ballot.votes[position] = answer;
  ballot.revision += 1;
  store();
  goTo(position + 1);
}

function save() {
  load();
  const {rater, votes, revision} = ballot;
  const rows = votes.map((answer, index) => `${rater},${items[index].name},${answer},${revision}\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["rater,item,answer,revision\n", ...rows], {type: "text/csv"}));
  link.download = `votes-${rater}.csv`;
  link.click();
  ballot.saved = revision;
  store();
  goTo(position);
}

function startAnotherRater() {
  load();
  if (!isUnsaved() && confirm("This clears the votes in this browser. Do you have the saved file?")) {
    ballot = newBallot();
    store();
  }
  goTo(position);
}

for (const button of answers) {
  button.onclick = event => {
    button.blur();
    if (event.detail < 2) vote(button.value);  // `detail` counts the clicks of a double click
  };
}
$("back").onclick = () => goTo(position - 1);
$("forward").onclick = () => goTo(position + 1);
$("save").onclick = save;
$("next-rater").onclick = startAnotherRater;

onkeydown = event => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const step = {ArrowLeft: -1, ArrowRight: 1}[event.key], button = answers[event.key - 1];
  if (step) goTo(position + step);
  else if (button && !event.repeat) vote(button.value);
};
onstorage = () => {
  const wasAtFirstUnanswered = position === ballot.votes.length;
  load();
  goTo(wasAtFirstUnanswered ? Infinity : position);
};
onbeforeunload = event => {
  if (!hasStorage && isUnsaved()) event.preventDefault();
};

load();
store();
goTo(Infinity);
