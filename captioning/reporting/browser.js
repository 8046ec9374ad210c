// The URL's fragment is the only state: each control changes it, and `render` redraws from it.
// A text or an image's name is a number in `texts`. A `place` is a position in `split.images`.
const PAGE_SIZE = 20;
const SIDES = ["a", "b"];
const $ = id => document.getElementById(id);
const form = document.forms[0], main = document.querySelector("main");
const {texts, splits, lead} = JSON.parse($("data").textContent);
const pictures = new Map($("pictures").textContent.split("\n").filter(Boolean).map(line => {
  const gap = line.indexOf(" ");
  return [Number(line.slice(0, gap)), line.slice(gap + 1)];
}));
for (const groups of splits.flatMap(split => Object.values(split.groups))) {
  for (const name in groups) groups[name] = new Set(groups[name]);
}

let view;  // the view that the URL asks for, with defaults for missing or invalid values
let split;
let neighbours;  // the changes to the view that Previous and Next make, where there are any

// Strings become text nodes, so no caption is ever read as HTML.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat());
  return element;
}

// The address

/** For each menu, its options as [value, label]. The first is the default, but for system B. */
function menus() {
  const systems = split.systems.map(({key, name}) => [key, name]);
  const outcomes = [["", "Any"], ...split.outcomes.map(({name}) => [name, name])];
  return {
    "split": splits.map(({name, title}) => [name, title]),
    "a": systems,
    "b": systems,
    "captions": split.depths.map(depth => [String(depth), depth === 1 ? "The first" : `The first ${depth}`]),
    "pair": [["", "Any"], ...split.pairs.map(pair => [pair, pair])],
    "of-a": outcomes,
    "of-b": outcomes,
    "within": [["", "Everything"], ["a", "A's captions"], ["b", "B's captions"], ["references", "References"]],
  };
}

function readAddress() {
  const asked = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  split = splits.find(({name}) => name === asked.split) ?? splits[0];
  view = {search: asked.search ?? "", page: asked.page ?? "", picture: asked.picture ?? ""};
  for (const [id, options] of Object.entries(menus())) {
    const values = options.map(([value]) => value);
    const fallback = id === "b" ? values[1] ?? values[0] : values[0];
    view[id] = values.includes(asked[id]) ? asked[id] : fallback;
  }
}

const addressOf = changes => "#" + new URLSearchParams(Object.entries({...view, ...changes}).filter(([, value]) => value));
const addressOfList = changes => addressOf({page: "", picture: "", ...changes});
const link = (href, ...children) => make("a", {href}, ...children);

function go(address, replace = false) {
  if (address === addressOf({})) return;
  history[replace ? "replaceState" : "pushState"](null, "", address);
  render();
}

// What a system said, and which pictures fit the view

const systemOn = side => split.systems.find(({key}) => key === view[side]);
const captionsOf = (side, place) => systemOn(side).captions[place].slice(0, Number(view.captions));
const marksOf = side => split.marks[side ? systemOn(side).rule : ""];

/** An outcome is whether the pair was said, on an image of a certain group. The scores define both. */
function outcomesOf(side, place, pair) {
  const captions = captionsOf(side, place), marks = marksOf(side);
  if (captions.length === 0) return [];
  const said = captions.some(text => marks[text]?.[pair]);
  return split.outcomes.filter(outcome => outcome.said === said && split.groups[pair][outcome.group].has(place));
}

/** Both systems' outcomes must be for one and the same pair. */
function fittingPairs(place) {
  return (view.pair ? [view.pair] : split.pairs).filter(pair => {
    const outcomes = SIDES.map(side => outcomesOf(side, place, pair));
    return outcomes.flat().length > 0 && SIDES.every((side, index) => {
      const wanted = view[`of-${side}`];
      return !wanted || outcomes[index].some(({name}) => name === wanted);
    });
  });
}

/** Whole words in any case, where * stands for any letters. Null if there is nothing to find. */
function searchPattern() {
  const letter = "[\\p{L}\\p{N}]";
  const words = view.search.trim().replace(/[\\^$.+?()[\]{}|/]/g, "\\$&")
    .replace(/\*+/g, `${letter}*`).replace(/\s+/g, "\\s+");
  return words ? new RegExp(`(?<!${letter})${words}(?!${letter})`, "giu") : null;
}

const isSearched = part => !view.within || view.within === part;
const isByOutcome = () => Boolean(view.pair || view["of-a"] || view["of-b"]);

function fittingPlaces() {
  const pattern = searchPattern();
  const hasWords = place => [...SIDES, "references"].filter(isSearched)
    .flatMap(part => part === "references" ? split.references[place] : captionsOf(part, place))
    .some(text => texts[text].search(pattern) >= 0);
  return [...split.images.keys()]
    .filter(place => (!isByOutcome() || fittingPairs(place).length > 0) && (!pattern || hasWords(place)));
}

// Drawing

/** The text, with the words that say one of the pairs marked, and those that the search found. */
function marked(text, marks, pairs, pattern) {
  const letters = Array.from(texts[text]), kinds = letters.map(() => "");  // spans count code points
  for (const [start, end] of pairs.flatMap(pair => marks[text]?.[pair] ?? [])) kinds.fill("said", start, end);
  for (const match of pattern ? texts[text].matchAll(pattern) : []) {
    const start = Array.from(texts[text].slice(0, match.index)).length;
    kinds.fill("found", start, start + Array.from(match[0]).length);
  }
  const starts = [...kinds.keys()].filter(index => kinds[index] !== kinds[index - 1]);
  return starts.map((start, index) => {
    const run = letters.slice(start, starts[index + 1]).join("");
    return kinds[start] ? make("mark", {className: kinds[start]}, run) : run;
  });
}

const thumbnail = image => pictures.has(image)
  ? [make("img", {src: `data:image/webp;base64,${pictures.get(image)}`, alt: `Picture ${texts[image]}`})] : [];

function prototypeList(prototypes) {
  const entry = ([image, text]) => make("li", {title: texts[image]}, thumbnail(image), make("span", {}, texts[text]));
  return prototypes.length === 0 ? []
    : [make("h3", {}, "Its prototypes"), make("ul", {className: "prototypes"}, prototypes.map(entry))];
}

function systemSection(side, place, pairs) {
  const system = systemOn(side), captions = captionsOf(side, place);
  const pattern = isSearched(side) ? searchPattern() : null;
  const caption = (tag, text) => make(tag, {className: "caption"}, marked(text, marksOf(side), pairs, pattern));
  const tags = pairs.flatMap(pair => outcomesOf(side, place, pair)
    .map(({name}) => make("span", {className: `tag ${name}`}, `${name}: ${pair}`)));
  return make("section", {className: side},
    make("h3", {}, `${side.toUpperCase()}: ${system.name}`),
    captions.length === 0 ? make("p", {className: "note"}, "This system did not caption this picture.") : [],
    captions.length > 1 ? make("ol", {}, captions.map(text => caption("li", text))) : captions.map(text => caption("p", text)),
    tags.length > 0 ? make("p", {}, tags) : [],
    prototypeList(system.prototypes[place] ?? []));
}

function card(place) {
  const image = split.images[place], address = addressOf({picture: texts[image], page: ""});
  const fitting = fittingPairs(place), pairs = fitting.length > 0 ? fitting : split.pairs;
  const pattern = isSearched("references") ? searchPattern() : null;
  const references = split.references[place].map(text => make("li", {}, marked(text, marksOf(), pairs, pattern)));
  return make("article", {className: pictures.has(image) ? "" : "bare"},
    make("div", {className: "picture"}, link(address, make("h2", {}, texts[image]), thumbnail(image))),
    SIDES.map(side => systemSection(side, place, pairs)),
    make("section", {className: "references"}, make("h3", {}, "References"), make("ul", {}, references)));
}

/** The counts come with the page, and are of all images even where it shows a sample. */
function countsTable(side) {
  const system = systemOn(side), outcomes = split.outcomes.filter(({counted}) => counted);
  const cell = (pair, {name}) => {
    const [found, images, percent] = system.counts[view.captions][pair][name];
    const address = addressOfList({pair, "of-a": "", "of-b": "", [`of-${side}`]: name, search: ""});
    return images === 0 ? make("td", {}, "–")
      : make("td", {}, link(address, `${found} of ${images}`), " ", make("small", {}, `${percent}%`));
  };
  return make("table", {className: side},
    make("caption", {}, `${side.toUpperCase()}: ${system.name}`),
    make("thead", {}, make("tr", {}, make("th", {}, "Pair"), outcomes.map(({plural}) => make("th", {}, plural)))),
    make("tbody", {}, split.pairs.map(pair =>
      make("tr", {}, make("th", {scope: "row"}, pair.replace("_", " ")), outcomes.map(outcome => cell(pair, outcome))))));
}

function showControls() {
  for (const [id, options] of Object.entries(menus())) {
    $(id).replaceChildren(...options.map(([value, label]) => new Option(label, value)));
    $(id).value = view[id];
    $(id).parentElement.hidden = options.length < 2;
  }
  if ($("search").value !== view.search) $("search").value = view.search;
  $("counts").hidden = split.pairs.length === 0;
  $("tables").replaceChildren(...SIDES.map(countsTable));
  $("definitions").textContent = split.definitions;
  $("sample").textContent = split.sample;
}

function showList(places) {
  const pages = Math.ceil(places.length / PAGE_SIZE);
  const page = Math.max(1, Math.min(Number.parseInt(view.page) || 1, pages));
  const start = (page - 1) * PAGE_SIZE, shown = places.slice(start, start + PAGE_SIZE);
  const cases = places.flatMap(fittingPairs).length;
  const several = isByOutcome() && cases > places.length ? `, with ${cases} cases of a pair` : "";
  main.replaceChildren(...shown.map(card));
  $("status").textContent = places.length === 0 ? "No picture fits."
    : `Pictures ${start + 1} to ${start + shown.length} of ${places.length}${several}.`;
  neighbours = {back: page > 1 && {page: page - 1}, next: page < pages && {page: page + 1}};
}

function showPicture(places) {
  const place = split.images.findIndex(image => texts[image] === view.picture);
  const index = places.indexOf(place);
  const step = by => index >= 0 && index + by in places && {picture: texts[split.images[places[index + by]]]};
  main.replaceChildren(...place < 0 ? [] : [card(place)]);
  $("status").textContent = place < 0 ? `This page has no picture ${view.picture}.`
    : index < 0 ? "This picture does not fit the menus." : `Picture ${index + 1} of ${places.length}.`;
  $("close").href = addressOfList({page: index < PAGE_SIZE ? "" : Math.floor(index / PAGE_SIZE) + 1});
  neighbours = {back: step(-1), next: step(1)};
}

function render() {
  readAddress();
  showControls();
  (view.picture ? showPicture : showList)(fittingPlaces());
  main.classList.toggle("open", Boolean(view.picture));
  $("close").hidden = !view.picture;
  for (const id of ["back", "next"]) $(id).disabled = !neighbours[id];
}

// Controls

function goToPictures(address) {
  go(address);
  main.scrollIntoView();
}

function turn(id) {
  if (neighbours[id]) goToPictures(addressOf(neighbours[id]));
}

form.oninput = ({target}) => {
  const isFurtherLetter = target.id === "search" && view.search !== "";  // Back undoes a whole search, not a letter
  const reset = target.id === "split" ? {a: "", b: ""} : {};
  const keepsPicture = ["a", "b", "captions"].includes(target.id);
  go((keepsPicture ? addressOf : addressOfList)({...reset, [target.id]: target.value}), isFurtherLetter);
};
form.onsubmit = event => {
  event.preventDefault();
  $("search").blur();
};
document.onclick = event => {
  const anchor = event.target.closest("a");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  goToPictures(anchor.getAttribute("href"));
  main.focus({preventScroll: true});  // the link itself has been drawn again
};
document.onkeydown = event => {
  if (event.target === $("search") || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const button = {ArrowLeft: "back", ArrowRight: "next"}[event.key];
  if (button) {
    event.preventDefault();  // or a menu that has the focus would change
    turn(button);
  } else if (event.key === "Escape" && view.picture) {
    $("close").click();
  }
};
$("back").onclick = () => turn("back");
$("next").onclick = () => turn("next");
onpopstate = render;

$("lead").append(...lead.map(text => make("p", {}, text)));
$("counts").open = matchMedia("(min-width: 48rem)").matches;
render();
if (view.picture) main.scrollIntoView();
