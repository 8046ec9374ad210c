// The URL's fragment is the only state: each control changes it, and `render` redraws from it.
// A text or an image's name is a number in `texts`. A `place` is a position in `split.images`.
const PAGE_SIZE = 20;
const TYPING_PAUSE_MS = 1500;  // after this long, the next letter starts another search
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
let typedAt;  // when a letter was last typed, if typing it made the present view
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

const warn = text => $("ignored").append(make("p", {}, text));

function readAddress() {
  const asked = Object.fromEntries([...new URLSearchParams(location.hash.slice(1))].filter(([, value]) => value));
  $("ignored").replaceChildren();
  split = splits.find(({name}) => name === asked.split) ?? splits[0];
  view = {search: asked.search ?? "", page: asked.page ?? "", picture: asked.picture ?? ""};
  for (const [id, options] of Object.entries(menus())) {
    const fallback = id === "b" ? options[1] ?? options[0] : options[0];
    const [value, label] = options.find(([value]) => value === asked[id]) ?? fallback;
    view[id] = value;
    if (id in asked && asked[id] !== value) {
      const menu = $(id).parentElement.firstChild.textContent.trim();
      warn(`There is no “${asked[id]}” under ${menu}${label && `, so the page shows “${label}”`}.`);
    }
  }
  for (const key of Object.keys(asked).filter(key => !Object.hasOwn(view, key))) {
    warn(`The address has “${key}”, which is no setting of this page. The settings are ${Object.keys(view).join(", ")}.`);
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
// A `part` is a side, or "references".
const textsOf = (part, place) => part === "references" ? split.references[place] : captionsOf(part, place);
const marksOf = part => split.marks[part === "references" ? "" : systemOn(part).rule];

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

/** Whole words in any case, where * stands for any letters and _ for a space. */
function searchPattern() {
  const letter = "[\\p{L}\\p{N}]";
  const words = view.search.trim().replace(/[\\^$.+?()[\]{}|/]/g, "\\$&")
    .replace(/\*+/g, `${letter}*`).replace(/[\s_]+/g, "[\\s_]+");
  return new RegExp(`(?<!${letter})${words}(?!${letter})`, "giu");
}

/** A function from a text and its rule's marks to the spans that the search finds, in code points. */
function finder() {
  const asked = view.search.trim().toLowerCase(), pattern = searchPattern();
  // A pair's name also finds its other wordings, such as "the kitten is black".
  const pair = asked.includes("_") && split.pairs.find(name => name.toLowerCase() === asked);
  const length = text => Array.from(text).length;
  return (text, marks) => !asked ? [] : [
    ...pair && marks[text]?.[pair] || [],
    ...Array.from(texts[text].matchAll(pattern), ({0: words, index}) => {
      const start = length(texts[text].slice(0, index));
      return [start, start + length(words)];
    }),
  ];
}

const isSearched = part => !view.within || view.within === part;
const isByOutcome = () => Boolean(view.pair || view["of-a"] || view["of-b"]);

function fittingPlaces() {
  const find = finder(), parts = [...SIDES, "references"].filter(isSearched);
  const hasWords = place => parts.some(part => textsOf(part, place).some(text => find(text, marksOf(part)).length > 0));
  return [...split.images.keys()]
    .filter(place => (!isByOutcome() || fittingPairs(place).length > 0) && (!view.search.trim() || hasWords(place)));
}

// Drawing

/** The text, with the words that say one of the pairs marked, and those that the search found. */
function marked(text, part, pairs) {
  const marks = marksOf(part), letters = Array.from(texts[text]), kinds = letters.map(() => "");  // spans count code points
  for (const [start, end] of pairs.flatMap(pair => marks[text]?.[pair] ?? [])) kinds.fill("said", start, end);
  for (const [start, end] of isSearched(part) ? finder()(text, marks) : []) kinds.fill("found", start, end);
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
  const caption = (tag, text) => make(tag, {className: "caption"}, marked(text, side, pairs));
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
  const references = split.references[place].map(text => make("li", {}, marked(text, "references", pairs)));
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
      make("tr", {}, make("th", {scope: "row"}, pair.replaceAll("_", " ")), outcomes.map(outcome => cell(pair, outcome))))));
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
  if (view.page && view.page !== String(page)) warn(`There is no page “${view.page}”, so this is page ${page}.`);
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
  typedAt = -Infinity;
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

// Back undoes a whole search, not a letter. A search ends with a pause, with Enter, with leaving the
// field, or when its text is selected and typed over.
form.oninput = ({target}) => {
  const isTyping = target.id === "search";
  const reset = target.id === "split" ? {a: "", b: ""} : {};
  const keepsPicture = ["a", "b", "captions"].includes(target.id);
  const address = (keepsPicture ? addressOf : addressOfList)({...reset, [target.id]: target.value});
  go(address, isTyping && performance.now() - typedAt < TYPING_PAUSE_MS);
  if (isTyping) typedAt = performance.now();
};
$("search").onblur = () => { typedAt = -Infinity; };
$("search").onbeforeinput = ({target, isComposing}) => {
  if (!isComposing && target.selectionStart !== target.selectionEnd) typedAt = -Infinity;
};
form.onsubmit = event => {
  event.preventDefault();
  $("search").blur();
};
document.onclick = event => {
  const anchor = event.target.closest("a");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const closed = anchor === $("close") && view.picture;
  goToPictures(anchor.getAttribute("href"));
  const place = [...main.querySelectorAll(".picture a")].find(({textContent}) => textContent === closed);
  place?.closest("article").scrollIntoView();
  (place ?? main).focus({preventScroll: true});  // the clicked link has been drawn again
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
if (view.picture && !$("ignored").hasChildNodes()) main.scrollIntoView();
