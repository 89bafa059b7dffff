// What is chosen. It lives in the page's address, and everything on the page follows from that.

const MAX_VARIABLES_GRAPH_FIRST = 60;

const boxes = { a: $("#first"), b: $("#second"), filter: $("#edges input") };
const views = { matrix: matrixView($("#matrix .drawing"), choose) };
if ($("#graph")) views.graph = graphView($("#graph .drawing"));
const firstView = views.graph && labels.length <= MAX_VARIABLES_GRAPH_FIRST ? "graph" : "matrix";
const paper = matchMedia("print");

let state = {};
let cameFrom = null;
let typingIn = null;

const chosenIn = ({ a, b }) => [...new Set([a, b].map(variableCalled))].filter((at) => at !== undefined);
const unknownIn = ({ a, b }) => [a, b].filter((text) => text.trim() && variableCalled(text) === undefined);

function stateInAddress() {
  const { a = "", b = "", filter = "", sort = "", view } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return { a, b, filter, sort, view: Object.hasOwn(views, view) ? view : firstView };
}

/** Change the state, as one step to go Back from. All that is typed into a `box` is one step. */
function go(changes, box = null) {
  const next = { ...state, ...changes };
  if (Object.keys(next).every((key) => next[key] === state[key])) return;
  const worthSaying = Object.entries(next).filter(([key, value]) => value && (key !== "view" || value !== firstView));
  history[box && box === typingIn ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(worthSaying)}`);
  typingIn = box;
  render(next);
}

function choose(a, b) {
  go({ a: labels[a] ?? "", b: a === b ? "" : (labels[b] ?? "") });
  if (b !== undefined) $("aside").scrollIntoView({ block: "nearest" });
}

function render(next) {
  const before = state;
  state = next;
  for (const [key, box] of Object.entries(boxes)) if (box.value !== state[key]) box.value = state[key];
  if (state.view !== before.view) {
    for (const figure of $$(".views figure")) figure.hidden = figure.id !== state.view;
    for (const button of $$("[data-view]")) button.setAttribute("aria-pressed", button.dataset.view === state.view);
    views[state.view].reset();
  }
  if (state.filter !== before.filter || state.sort !== before.sort) drawEdgeTable(state, paper.matches);
  if (["a", "b", "view"].every((key) => state[key] === before[key])) return;
  const [chosen, unknown] = [chosenIn(state), unknownIn(state)];
  for (const box of [boxes.a, boxes.b]) box.setAttribute("aria-invalid", unknown.includes(box.value));
  const hadFocus = $("#details").contains(document.activeElement);
  $("#details").replaceChildren(html("div", {}, unknown.map(describeUnknown), describe(...chosen)));
  if (hadFocus) $("#details").focus({ preventScroll: true });
  $("aside").classList.toggle("idle", !chosen.length);
  views[state.view].show(chosen);
}

function choosePart(part) {
  const [ends, chosen] = [endsOf(part), chosenIn(state)];
  choose(...(ends.length === 1 && chosen.length === 1 ? [...chosen, ...ends] : ends));
  if (part.isConnected && !part.closest("#explorer")) {
    cameFrom = part;
    $("#details").focus({ preventScroll: true });
  }
}

function jumpTo(section) {
  history.pushState(null, "", location.href);
  filled(section, { tabindex: -1 }, []).focus({ preventScroll: true });
  section.scrollIntoView();
}

function showAllEdges() {
  drawEdgeTable(state, true);
  $$("#edges .link")[MAX_ROWS].focus();
}

async function copyMethods(button) {
  getSelection().selectAllChildren($("#methods p"));
  button.textContent = await navigator.clipboard?.writeText($("#methods p").textContent).then(() => "Copied", () => null)
    ?? "Selected: copy it with the keyboard";
}

const CLICKS = {
  "[data-a]": choosePart,
  "#graph .drawing": () => choose(),
  "[data-view]": ({ dataset }) => go({ view: dataset.view }),
  "[data-zoom]": ({ dataset }) => views[state.view].zoom({ in: ZOOM_STEP, out: 1 / ZOOM_STEP, fit: 0 }[dataset.zoom]),
  "[data-save]": (button) => saveFigure(button, state.view),
  "[data-filter]": ({ dataset }) => go({ filter: dataset.filter === state.filter ? "" : dataset.filter }),
  "[data-sort]": ({ dataset }) => go({ sort: dataset.sort }),
  "#copy": copyMethods,
  "#all-edges": showAllEdges,
  "a[href^='#']": (link) => jumpTo($(link.hash)),
};

document.addEventListener("click", (event) => {
  const selector = Object.keys(CLICKS).find((it) => event.target.closest(it));
  if (!selector) return;
  event.preventDefault();
  CLICKS[selector](event.target.closest(selector));
});
$("#explorer").addEventListener("keydown", ({ key, target }) => {
  if (key !== "Escape" || target.matches("input")) return;
  if (target.closest("#details") && cameFrom?.isConnected) cameFrom.focus();
  else choose();
});
for (const [key, box] of Object.entries(boxes)) {
  box.addEventListener("input", () => go({ [key]: box.value }, box));
  box.addEventListener("blur", () => (typingIn = null));
}
addEventListener("popstate", () => {
  typingIn = null;
  render(stateInAddress());
});

function prepareForPaper() {
  drawEdgeTable(state, true);
  $("#printed-matrix").replaceChildren(state.view === "matrix" ? parsed(study.figures.matrix) : "");
}
addEventListener("beforeprint", prepareForPaper);
paper.addEventListener("change", () => paper.matches && prepareForPaper());

let width = innerWidth;
addEventListener("resize", () => {
  // A phone's height changes with every scroll, as its address bar comes and goes.
  if (width === innerWidth || paper.matches) return;
  width = innerWidth;
  views[state.view].reset();
  views[state.view].show(chosenIn(state));
});

filled($("#names"), {}, labels.map((value) => html("option", { value })));
drawFilters();
render(stateInAddress());
drawForestPlots(rankedEdges);
drawNeverTogether();
filled($("nav"), {}, $$("section:not([hidden]) > h2").map((it) => html("a", { href: `#${it.parentNode.id}` }, it.textContent)));
