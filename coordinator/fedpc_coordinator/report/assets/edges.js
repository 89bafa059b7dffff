// The table of edges, and DCI's pairs that were never measured together.

const MAX_ROWS = 300;
const MAX_UNTESTED_ROWS = 2000;
const MAX_SITE_SQUARES = 30;
const STATUS_ORDER = ["present", "possible", "undecided", "untested", "absent"];

// Pairs that some subsampled runs joined, but too few.
const nearMisses = [...confidenceByPair]
  .filter(([key]) => !edgeByPair.has(key))
  .map(([, entry]) => entry)
  .sort((x, y) => y[2] - x[2])
  .map(([a, b]) => ({ a, b, symbol: "·", status: "absent" }));

const rankedEdges = [...study.edges, ...nearMisses].sort(
  (x, y) =>
    STATUS_ORDER.indexOf(x.status) - STATUS_ORDER.indexOf(y.status) ||
    strength(valueOf(y) ?? 0) - strength(valueOf(x) ?? 0));

const noteOn = (edge) =>
  [edge.doubt && "in doubt", edge.sole && `rests on ${edge.sole}`, isKeptDespiteTest(edge) && "kept despite this test"]
    .filter(Boolean)
    .join("; ");

function siteSquares(edge) {
  const sites = edge.evidence ?? [];
  if (sites.length > MAX_SITE_SQUARES) return `${sites.filter(showsEdge).length} of ${sites.length}`;
  return sites.length > 0 && sites.map((site) =>
    html("i", { class: siteClass(edge, site), title: `${site[0]}: ${written(site[1]) || site[3]}` }));
}

const shareOf = (share) => typeof share === "number" && percent(share);
const estimateOf = ({ effect, pen }) =>
  effect && html("span", { class: pen }, effect.written);

const scales = [...new Set(study.edges.flatMap(({ effect }) => effect?.scale ?? []))];
const hasUnits = scales.length > 1 || ["slope", "log odds"].includes(scales[0]);

// A column is left out if it is empty for every edge.
const COLUMNS = [
  ["Pair", "pair", (edge) => pairLink(edge.a, edge.b, edgeName(edge))],
  ["Status", "", (edge) => rankedEdges.at(-1).status !== "present" && edge.status],
  [hasUnits ? "Estimate" : scales[0], "number caption", estimateOf],
  ["95% interval", "number", ({ effect }) => effect?.interval],
  ["Measured as", "quiet", ({ effect }) => hasUnits && effect?.units],
  ["I²", "number", ({ effect }) => shareOf(effect?.i2)],
  ["Prevalence", "number", ({ effect }) => shareOf(effect?.prevalence)],
  [scored ? "Gain" : study.contrast ? "p" : "Largest p", "number", (edge) => written(valueOf(edge))],
  ["q", "number", ({ effect, q = effect?.q }) => typeof q === "number" && (q ? pValue(Math.log(q)) : "0")],
  ["Confidence", "number", ({ a, b }) => study.confidence && percent(confidenceByPair.get(pairKey(a, b))?.[2] ?? 0)],
  ["Sites", "squares", siteSquares],
  ["Note", "quiet", noteOn],
].filter(([, , content]) => rankedEdges.some(content));

/** Return the edges that a filter's text means, and what they have in common. */
function matching(text) {
  const key = matchKey(text);
  if (!key) return [rankedEdges, rankedEdges.length ? `${counted(rankedEdges.length, "pair")}, by strength of evidence.` : "There are none."];
  const variable = variableCalled(text);
  const site = study.sites.find((name) => name === text) ?? study.sites.find((name) => matchKey(name) === key);
  const rules = [
    variable !== undefined && [`of ${labels[variable]}`, ({ a, b }) => a === variable || b === variable],
    site && [`that ${site} shows by itself`, (edge) => edge.evidence?.some((it) => it[0] === site && (showsEdge(it) || site === edge.sole))],
    STATUS_ORDER.includes(key) && [`that are ${key}`, (edge) => edge.status === key],
    ["positive", "negative"].includes(key) && [`that are ${key}`, (edge) => edge.pen === key],
    key === "in doubt" && ["that are in doubt", (edge) => edge.doubt],
    key === "single site" && ["that rest on a single site", (edge) => edge.sole],
  ].filter(Boolean);
  if (!rules.length) {
    const near = new Set(variablesContaining(text));
    if (!near.size) return [[], `No variable, site or status is called “${text.trim()}”.`];
    rules.push([`of the variables whose names contain “${text.trim()}”`, ({ a, b }) => near.has(a) || near.has(b)]);
  }
  const edges = rankedEdges.filter((edge) => rules.some(([, holds]) => holds(edge)));
  const share = `${edges.length.toLocaleString("en")} of ${counted(rankedEdges.length, "pair")}`;
  return [edges, `Filtered to ${share}: those ${rules.map(([words]) => words).join(", or ")}.`];
}

function drawEdgeTable(filter, isWhole) {
  const [edges, explanation] = matching(filter);
  const tested = edges.filter((edge) => edge.status !== "untested");
  const unlisted = edges.length - tested.length > MAX_UNTESTED_ROWS ? edges.length - tested.length : 0;
  const listed = unlisted ? tested : edges;
  const shown = isWhole ? listed : listed.slice(0, MAX_ROWS);
  const row = (edge) => html("tr", {}, COLUMNS.map(([, kind, content]) => html("td", { class: kind }, content(edge))));
  $("#edges table").replaceChildren(
    html("thead", {}, html("tr", {}, COLUMNS.map(([name, kind]) => html("th", { class: kind }, name)))),
    html("tbody", {}, shown.map(row)));
  $("#edges-shown").textContent = [
    explanation,
    shown.length < listed.length && `These are the first ${MAX_ROWS}.`,
    unlisted && `${counted(unlisted, "untested pair")} are too many to list: filter by a variable.`,
  ].filter(Boolean).join(" ");
  $("#all-edges").hidden = shown.length === listed.length;
  $("#squares-hint").hidden = !COLUMNS.some(([, kind]) => kind === "squares");
}

function drawNeverTogether() {
  const verdict = ([a, b]) => edgeByPair.get(pairKey(a, b))?.status ?? "ruled out";
  const rows = ["present", "ruled out", "possible", "undecided"].flatMap((status) => {
    const pairs = study.neverTogether.filter((pair) => verdict(pair) === status);
    const links = pairs.slice(0, MAX_ROWS).map(([a, b]) => pairLink(a, b, `${labels[a]} · ${labels[b]}`));
    const more = pairs.length > MAX_ROWS && `and ${counted(pairs.length - MAX_ROWS, "other")}`;
    const heading = html("th", { class: "number" }, `${pairs.length} ${status}`);
    return pairs.length ? html("tr", {}, heading, html("td", {}, links, more)) : [];
  });
  $("#never-together .scroll")?.append(html("table", {}, rows));
}
