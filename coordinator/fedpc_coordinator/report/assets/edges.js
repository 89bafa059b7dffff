// The table of edges, and DCI's pairs that were never measured together.

const MAX_ROWS = 300;
const MAX_SITE_SQUARES = 30;
const STATUS_ORDER = ["present", "possible", "undecided", "untested"];

const hasSites = study.edges.some((edge) => edge.evidence);
const rankedEdges = [...study.edges].sort(
  (x, y) =>
    STATUS_ORDER.indexOf(x.status) - STATUS_ORDER.indexOf(y.status) ||
    strength(valueOf(y) ?? 0) - strength(valueOf(x) ?? 0));

// Pairs that some subsampled runs joined, but too few.
const nearMisses = [...confidenceByPair]
  .filter(([key]) => !edgeByPair.has(key))
  .map(([, entry]) => entry)
  .sort((x, y) => y[2] - x[2])
  .map(([a, b]) => ({ a, b, symbol: "·", status: "absent" }));

function noteOn(edge) {
  if (edge.sole) return `rests on ${edge.sole}`;
  if (isKeptDespiteTest(edge)) return "kept despite this test";
  const [first, ...others] = answering(edge);
  return first && !others.length && edge.evidence.length > 1 ? `only ${first[0]} could answer this test` : "";
}

function siteSquares(edge) {
  const sites = edge.evidence ?? [];
  if (sites.length > MAX_SITE_SQUARES) {
    const showing = sites.filter((site) => ["present", "sole"].includes(siteClass(edge, site)));
    return `${showing.length} of ${sites.length}`;
  }
  return sites.map((site) =>
    html("i", { class: siteClass(edge, site), title: `${site[0]}: ${written(site[1]) || site[3]}` }));
}

function edgeRow(edge) {
  const share = confidenceByPair.get(pairKey(edge.a, edge.b))?.[2] ?? 0;
  return html("tr", {},
    html("td", {}, pairLink(edge.a, edge.b, edgeName(edge))),
    html("td", {}, edge.status),
    html("td", { class: "number" }, written(valueOf(edge))),
    study.confidence && html("td", { class: "number" }, percent(share)),
    hasSites && html("td", {}, siteSquares(edge)),
    html("td", { class: edge.sole ? "" : "quiet" }, noteOn(edge)));
}

function drawEdgeTable(filter) {
  const wanted = filter.toLowerCase();
  const matching = [...rankedEdges, ...nearMisses].filter(
    (edge) => !wanted || `${edgeName(edge)} ${edge.status} ${noteOn(edge)}`.toLowerCase().includes(wanted));
  const header = html("tr", {},
    html("th", {}, "Pair"),
    html("th", {}, "Status"),
    html("th", { class: "number" }, scored ? "Gain" : "Largest p"),
    study.confidence && html("th", { class: "number" }, "Confidence"),
    hasSites && html("th", {}, "Sites"),
    html("th", {}));
  const rows = matching.slice(0, MAX_ROWS).map(edgeRow);
  document.querySelector("#edges table").replaceChildren(header, ...rows);
  document.querySelector("#edges p:last-child").textContent = [
    hasSites && "Each square is a site, in the order of the map below: dark if it shows the edge " +
      "by itself, pale if it does not, and empty if it gave no answer.",
    matching.length > MAX_ROWS && `These are the first ${MAX_ROWS} of ${matching.length.toLocaleString("en")} pairs.`,
  ].filter(Boolean).join(" ");
}

function drawNeverTogether() {
  const verdict = ([a, b]) => edgeByPair.get(pairKey(a, b))?.status ?? "ruled out";
  const rows = ["present", "ruled out", "possible", "undecided"].flatMap((status) => {
    const pairs = study.neverTogether.filter((pair) => verdict(pair) === status);
    const links = pairs.slice(0, MAX_ROWS).map(([a, b]) => pairLink(a, b, `${labels[a]} · ${labels[b]}`));
    const heading = html("th", { class: "number" }, `${pairs.length} ${status}`);
    return pairs.length ? html("tr", {}, heading, html("td", {}, links)) : [];
  });
  document.querySelector("#never-together .scroll")?.append(html("table", {}, rows));
}
