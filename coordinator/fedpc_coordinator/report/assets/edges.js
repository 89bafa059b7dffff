// The table of edges, and DCI's pairs that were never measured together.

const MAX_ROWS = 300;
// Pairs that are untested or absent can run to half a million.
const MAX_BLANK_ROWS = 2000;
const MAX_SITE_SQUARES = 30;

function noteOn(edge) {
  const [, , , ...given] = (edge.status === "absent" && separationByPair.get(pairKey(edge.a, edge.b))) || [];
  return [
    edge.doubt && "in doubt",
    edge.sole && `only ${edge.sole} ${loneKind(edge) === "sole" ? "shows it" : "could answer"}`,
    isKeptDespiteTest(edge) && "kept despite this test",
    edge.origin && `arrow ${edge.origin}`,
    isBeyondTheScore(edge) && "found by the test",
    given.length && `independent given ${namesOf(given)}`,
  ].filter(Boolean).join("; ");
}

function siteSquares(edge) {
  const sites = edge.evidence ?? [];
  if (sites.length > MAX_SITE_SQUARES) return `${edge.shownBy?.length ?? 0} of ${sites.length}`;
  return sites.length > 0 && sites.map((site) =>
    html("i", { class: siteClass(edge, site), title: `${site[0]}: ${written(site[1]) || site[3]}` }));
}

const shareOf = (share) => typeof share === "number" && percent(share);
const estimateOf = ({ effect, pen }) =>
  effect && html("span", { class: pen }, effect.written);
const commonOf = ({ effect }) => effect?.common && `${effect.common.written} (${effect.common.interval})`;

const scales = [...new Set(study.edges.flatMap(({ effect }) => effect?.scale ?? []))];
const hasUnits = scales.length > 1 || ["slope", "log odds"].includes(scales[0]);

const qOf = ({ effect, q = effect?.q }) => q;
// An edge that the knowledge requires has a q of 0.
const qValue = (q) => (q > study.smallestP ? pValue(Math.log(q)) : q ? `< ${study.smallestP}` : "0");

// A column is its heading, class and content. To sort by it, it has a key and a first direction.
const COLUMNS = [
  ["Pair", "pair", (edge) => pairLink(edge.a, edge.b, edgeName(edge)), edgeName, 1],
  ["Status", "", (edge) => edge.status !== "present" && edge.status],
  [hasUnits ? "Estimate" : scales[0], "number caption", estimateOf, ({ effect }) => effect?.estimate, -1],
  ["95% interval", "number interval", ({ effect }) => effect?.interval],
  ["Common effect", "number interval", commonOf, ({ effect }) => effect?.common?.estimate, -1],
  ["Measured as", "quiet", ({ effect }) => hasUnits && effect?.units],
  ["I²", "number", ({ effect }) => shareOf(effect?.i2), ({ effect }) => effect?.i2, -1],
  ["Prevalence", "number", ({ effect }) => shareOf(effect?.prevalence), ({ effect }) => effect?.prevalence, -1],
  [scored ? "Gain" : study.contrast ? "p" : "Largest p", "number", (edge) => written(valueOf(edge)), valueOf, scored ? -1 : 1],
  ["q", "number", (edge) => typeof qOf(edge) === "number" && qValue(qOf(edge)), qOf, 1],
  ["Confidence in marks", "number", ({ sure }) => sure?.map((it) => shareOf(it) || "open").join(" · "), ({ sure }) => sure && Math.min(...sure.filter(Boolean)), -1],
  ["Share of runs", "number", (edge) => shareOf(shareOfRuns(edge)), shareOfRuns, -1],
  ["Sites", "squares", siteSquares, (edge) => edge.shownBy?.length ?? 0, -1],
  ["Note", "quiet", noteOn],
];

/** `sort` is a column's heading, after a minus sign for the reverse of its first direction. */
function sorting(sort) {
  const [heading, , , key, first] = COLUMNS.find(([name, , , key]) => key && name === sort.replace(/^-/, "")) ?? [];
  const direction = sort.startsWith("-") ? -first : first;
  const isBlank = (edge) => (key(edge) ?? null) === null;
  const order = new Intl.Collator("en", { numeric: true }).compare;
  const compare = (x, y) => (typeof x === "string" ? order(x, y) : x - y);
  const sorted = (edges) => [...edges].sort((x, y) => isBlank(x) - isBlank(y) || direction * compare(key(x), key(y)));
  return { heading, direction, sorted: key ? sorted : (edges) => edges };
}

function drawEdgeTable({ filter, sort }, isWhole) {
  const [[edges, explanation], { heading, direction, sorted }] = [matching(filter), sorting(sort)];
  let blanks = 0;
  const listed = sorted(edges).filter((edge) => !["untested", "absent"].includes(edge.status) || blanks++ < MAX_BLANK_ROWS);
  const shown = isWhole ? listed : listed.slice(0, MAX_ROWS);
  const columns = COLUMNS.filter(([, , content]) => listed.some(content));
  const head = ([name, kind, , key]) =>
    html("th", { class: kind, "aria-sort": name === heading ? (direction > 0 ? "ascending" : "descending") : "none" },
      key ? html("button", { "data-sort": sort === name ? `-${name}` : name }, name) : name);
  const rows = shown.map((edge) => html("tr", {}, columns.map(([, kind, content]) => html("td", { class: kind }, content(edge)))));
  const firstBelow = shown.findIndex((edge) => shareOfRuns(edge) < study.threshold);
  if (firstBelow > 0 && ["", "Share of runs"].includes(sort)) {
    const words = `Below here, fewer than ${percent(study.threshold)} of the runs had an edge.`;
    rows.splice(firstBelow, 0, html("tr", { class: "cut-off" }, html("td", { colspan: columns.length }, words)));
  }
  const focused = $$("#edges [data-sort]").indexOf(document.activeElement);
  $("#edges table").replaceChildren(html("thead", {}, html("tr", {}, columns.map(head))), html("tbody", {}, rows));
  $$("#edges [data-sort]")[focused]?.focus();
  $("#edges-shown").textContent = [
    explanation,
    !heading && edges.length > 1 && `The ${study.confidence ? "most stable" : "best supported"} come first.`,
    shown.length < listed.length && `These are the first ${MAX_ROWS}.`,
    listed.length < edges.length && `${counted(edges.length - listed.length, "pair")} with no edge are too many to list.`,
  ].filter(Boolean).join(" ");
  for (const button of $$("#filters button")) button.setAttribute("aria-pressed", button.dataset.filter === filter);
  $("#all-edges").hidden = shown.length === listed.length;
  $("#squares-hint").hidden = !columns.some(([, kind]) => kind === "squares");
}

function drawFilters() {
  filled($("#filters"), {}, filtersOnOffer().map(([name, count]) =>
    html("button", { "data-filter": name }, isolated(name), ` (${count.toLocaleString("en")})`)));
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
