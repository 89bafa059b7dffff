// What is chosen, and keeping the graph, the matrix and the side panel in step with it.

const MAX_VARIABLES_GRAPH_FIRST = 60;

const inputs = [document.getElementById("first"), document.getElementById("second")];
const positions = new Map(labels.map((label, at) => [label, at]));
const endsOf = ({ dataset }) => [dataset.a, dataset.b].filter(Boolean).map(Number);

let chosen = [];

function choose(...variables) {
  chosen = [...new Set(variables)];
  const details = html("div", {}, describe(...chosen));
  document.getElementById("details").replaceChildren(details);
  highlightGraph();
  if (chosen.length === 2) openBlock(...chosen);
  redrawMatrix();
}

function chooseAndName(...variables) {
  choose(...variables);
  inputs.forEach((input, at) => (input.value = labels[chosen[at]] ?? ""));
}

function redrawMatrix() {
  if (!document.getElementById("matrix").hidden) drawMatrix(chosen, chooseAndName);
}

/** Mark what is chosen. Around a single variable, fade all but its neighbourhood. */
function highlightGraph() {
  const isNear = (at) => at === chosen[0] || edgeByPair.has(pairKey(at, chosen[0]));
  for (const part of document.querySelectorAll("#graph [data-a]")) {
    const ends = endsOf(part);
    const belongs = ends.length === 1 ? isNear(ends[0]) : ends.includes(chosen[0]);
    part.classList.toggle("chosen", ends.every((at) => chosen.includes(at)));
    part.classList.toggle("faded", chosen.length === 1 && !belongs);
  }
}

function showView(view) {
  for (const figure of document.querySelectorAll(".views figure")) figure.hidden = figure.id !== view;
  for (const button of document.querySelectorAll("[data-view]")) {
    button.setAttribute("aria-pressed", button.dataset.view === view);
  }
  block = WHOLE;
  document.getElementById("whole-matrix").hidden = true;
  redrawMatrix();
}

document.addEventListener("click", ({ target }) => {
  const part = target.closest("[data-a]");
  if (part) {
    const ends = endsOf(part);
    const completesPair = ends.length === 1 && chosen.length === 1;
    chooseAndName(...(completesPair ? [...chosen, ...ends] : ends));
    if (!part.closest("#graph")) document.getElementById("details").scrollIntoView({ block: "nearest" });
  } else if (target.closest("#graph .drawing")) {
    chooseAndName();
  } else if (target.matches(".toolbar button")) {
    showView(target.dataset.view ?? "matrix");
  }
});

for (const input of inputs) {
  input.addEventListener("input", () =>
    choose(...inputs.map(({ value }) => positions.get(value)).filter((at) => at !== undefined)));
}

const edgeFilter = document.querySelector("#edges input");
edgeFilter.addEventListener("input", () => drawEdgeTable(edgeFilter.value));

filled(document.getElementById("names"), {}, labels.map((value) => html("option", { value })));
const isGraphFirst = document.getElementById("graph") && labels.length <= MAX_VARIABLES_GRAPH_FIRST;
showView(isGraphFirst ? "graph" : "matrix");
choose();
drawEdgeTable("");
drawNeverTogether();
