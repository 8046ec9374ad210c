const $ = id => document.getElementById(id);
const items = JSON.parse($("items").textContent);
const answers = [...$("answers").children];
const SLOT = `captioning-study-${items[0].name}`;
// Nobody judges a picture this soon after the last one, so such a vote is half of a double tap.
const SHORTEST_LOOK_MS = 400;
// If a file asks for its storage while it is still opening, Chromium may give it an empty one that is
// never kept. No event says when it is safe to ask.
const OPENING_MS = 100;

// `votes` answers the first items, in order. `revision` counts every vote and correction, so that
// the tally can tell a rater's last file. `number` is how the page names the rater.
function newBallot(number) {
  const rater = `r${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
  return {rater, number, votes: [], revision: 0};
}

let ballot = newBallot(1);  // of the person who is rating now
let waiting = [];  // the ballots of the others who have used this browser
let hasStorage = true;
let position = 0;
let lastVoteAt = Infinity;  // so that no vote counts before the stored ballot is loaded

// Tabs share the stored ballots. Each change starts from them, so that no tab undoes another's votes.
function load() {
  if (!hasStorage) return;
  try {
    const stored = JSON.parse(localStorage.getItem(SLOT));
    // An earlier release's page may have stored only `rater` and `votes`.
    if (stored) ({waiting, ...ballot} = {waiting: [], number: 1, revision: stored.votes.length, ...stored});
  } catch {
    hasStorage = false;
  }
}

function store() {
  if (!hasStorage) return;
  try {
    localStorage.setItem(SLOT, JSON.stringify({...ballot, waiting}));
  } catch {
    hasStorage = false;
  }
}

const ballots = () => [ballot, ...waiting].sort((a, b) => a.number - b.number);

function votesAsText() {
  const {rater, votes, revision} = ballot;
  const rows = votes.map((answer, index) => `${rater},${items[index].name},${answer},${revision}\n`);
  return `rater,item,answer,revision\n${rows.join("")}`;
}

function raterButton({number}) {
  const button = document.createElement("button");
  button.textContent = `Rater ${number}`;
  button.setAttribute("aria-current", number === ballot.number);
  button.onclick = () => changeRater(other => other.number === number);
  return button;
}

function show() {
  const item = items[position], count = ballot.votes.length;
  $("question").hidden = !item;
  $("done").hidden = Boolean(item);
  $("raters").hidden = waiting.length === 0;
  $("raters").replaceChildren(...ballots().map(raterButton));
  $("next-rater").hidden = count === 0;
  $("download").hidden = $("text").value !== votesAsText();  // once a vote has changed, that file is out of date
  $("unstored").hidden = hasStorage;
  $("back").disabled = position === 0;
  $("forward").disabled = position >= count;
  $("save").disabled = count === 0;
  $("position").textContent = item ? `Picture ${position + 1} of ${items.length}` : "Finished";
  $("progress").textContent = `${count} answered`;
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
  if (ballot.rater !== rater) return goTo(Infinity);  // another tab has changed the rater
  ballot.votes[position] = answer;
  ballot.revision += 1;
  store();
  goTo(position + 1);
}

// A page cannot tell whether the browser allowed a download, so it never says that votes are saved.
function save() {
  load();
  const link = document.createElement("a");
  $("text").value = votesAsText();
  link.href = URL.createObjectURL(new Blob([$("text").value], {type: "text/csv"}));
  link.download = $("file").textContent = `votes-${ballot.rater}.csv`;
  link.click();
  goTo(position);
  $("download").scrollIntoView({block: "nearest"});
}

/** Go on with the first ballot that `isWanted`, or else with a new one. No ballot is ever cleared. */
function changeRater(isWanted) {
  load();
  const all = ballots();
  ballot = all.find(isWanted) ?? newBallot(all.length + 1);
  waiting = all.filter(other => other !== ballot);
  store();
  goTo(Infinity);
  scrollTo(0, 0);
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
$("next-rater").onclick = () => changeRater(({votes}) => votes.length === 0);
$("text").onfocus = () => $("text").select();

onkeydown = event => {
  if (event.target === $("text") || event.ctrlKey || event.metaKey || event.altKey) return;
  const step = {ArrowLeft: -1, ArrowRight: 1}[event.key], button = answers[event.key - 1];
  if (step) goTo(position + step);
  else if (button && !event.repeat) vote(button.value);
};

function followOtherTab() {
  const {rater} = ballot, wasAtFirstUnanswered = position === ballot.votes.length;
  load();
  goTo(wasAtFirstUnanswered || ballot.rater !== rater ? Infinity : position);
}

onbeforeunload = event => {
  if (!hasStorage && ballots().some(({votes}) => votes.length > 0)) event.preventDefault();
};

onload = () => setTimeout(() => {
  load();
  store();
  onstorage = followOtherTab;  // even listening asks for the storage
  lastVoteAt = -Infinity;
  goTo(Infinity);
}, OPENING_MS);
