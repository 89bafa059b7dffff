// The side panel: what is known of the chosen variable or pair.

const STATUS_MEANINGS = {
  possible: "Possible: some of the structures that fit all sites have this edge, and some do not.",
  undecided: "Undecided: time ran out before this pair was settled.",
  untested: "Untested: no site could test this pair, so an edge is neither found nor ruled out.",
};
const WHY_KEPT = study.confidence
  ? "enough of the subsampled runs had the edge"
  : "that test had far fewer rows than the pair's others, or the knowledge requires the edge";
const ON_ALL_DATA = study.confidence ? " on all the data" : "";

const paragraph = (text, kind = "") => html("p", { class: kind }, text);

function describe(a, b) {
  if (a === undefined) {
    return [
      paragraph("Choose an edge to see its evidence by site.", "quiet"),
      paragraph("Choose two variables with no edge to see what separates them.", "quiet"),
    ];
  }
  if (b === undefined) return describeVariable(a);
  const edge = edgeByPair.get(pairKey(a, b));
  return [
    html("h3", {}, edge ? edgeName(edge) : `${labels[a]} and ${labels[b]}`),
    edge ? describeEdge(edge) : paragraph(whyNoEdge(a, b)),
    findPair(study.neverTogether, a, b) && paragraph("No site measured both.", "quiet"),
    study.confidence && describeConfidence(a, b),
  ];
}

function describeVariable(at) {
  const items = study.edges
    .filter((edge) => edge.a === at || edge.b === at)
    .map((edge) => {
      const status = edge.status !== "present" && html("span", { class: "quiet" }, ` ${edge.status}`);
      return html("li", {}, pairLink(edge.a, edge.b, edgeName(edge)), status);
    });
  return [
    html("h3", {}, labels[at]),
    items.length ? html("ul", { class: "scroll" }, items) : paragraph("It has no edges."),
    paragraph("Choose a second variable to see what joins or separates the two.", "quiet"),
  ];
}

function describeEdge(edge) {
  const named = (letter) => labels[letter === "A" ? edge.a : edge.b];
  const meaning = study.meanings[edge.symbol]?.replace(/\b[AB]\b/g, named).concat(".");
  const others = answering(edge).length > 1 ? "The others do not show it." : "No other site could answer.";
  const alone = [html("strong", {}, `Rests on a single site, ${edge.sole}.`), html("br", {}), others];
  return [
    paragraph(STATUS_MEANINGS[edge.status] ?? meaning),
    edge.sole && paragraph(alone, "notice"),
    isKeptDespiteTest(edge) &&
      paragraph(`Kept although the test below would remove it: ${WHY_KEPT}.`, "notice"),
    study.confidence && edge.status === "present" && valueOf(edge) === null &&
      paragraph("The search on all the data gave no evidence on this edge.", "quiet"),
    valueOf(edge) !== null && describeEvidence(edge),
    edge.unanswered &&
      paragraph(`No site could answer ${edge.unanswered} of this pair's tests.`, "quiet"),
  ].flat();
}

function describeEvidence(edge) {
  const sites = edge.evidence ?? [];
  const given = edge.given.length ? `given ${namesOf(edge.given)}` : "given no other variable";
  const bar = barScale([valueOf(edge), ...sites.map(([, value]) => value)]);
  const row = (name, value, colour, kind = "") =>
    html("tr", { class: kind }, html("th", {}, name), html("td", {}, bar(value, colour)),
      html("td", { class: "number" }, written(value)));
  const rows = sites.map((site) => {
    const [name, value, samples, reason] = site;
    const count = samples > 1 && html("span", { class: "quiet" }, ` (${samples} samples)`);
    if (value !== null) return row([name, count], value, siteClass(edge, site));
    const silence = html("td", { class: "quiet", colspan: 2 }, `no answer: ${reason ?? "unknown"}`);
    return html("tr", {}, html("th", {}, name), silence);
  });
  const explanation = scored
    ? `The gain in score from keeping the edge${ON_ALL_DATA}, ${given}. The dashed line marks no gain.`
    : `p-values of the test that came closest to removing the edge${ON_ALL_DATA}, ${given}. ` +
      `Bars that pass the dashed line have p\u00a0<\u00a0${study.alpha}.`;
  return [
    html("h4", {}, sites.length ? "Evidence by site" : "Evidence"),
    html("table", {}, rows, row("All sites", valueOf(edge), "present", "total")),
    paragraph(explanation, "quiet"),
  ];
}

/** Return a function that draws any of these values as a bar. A square root tames large ones. */
function barScale(values) {
  const tamed = (size) => Math.sign(size) * Math.sqrt(Math.abs(size));
  const sizes = values.filter((value) => value !== null).map((value) => tamed(strength(value)));
  const [low, high] = [Math.min(0, ...sizes), Math.max(1.5 * tamed(THRESHOLD), 1, ...sizes)];
  const place = (size) => (100 * (tamed(size) - low)) / (high - low);
  return (value, colour) => {
    const [from, to] = [place(0), place(strength(value))].sort((x, y) => x - y);
    return html("div", { class: "bar" },
      html("i", { class: colour, style: `left: ${from}%; width: ${to - from}%` }),
      html("b", { style: `left: ${place(THRESHOLD)}%` }));
  };
}

function whyNoEdge(a, b) {
  const noEdge = study.confidence ? "No edge in the consensus of the subsampled runs" : "No edge";
  const independent = `${noEdge}: they were found independent${ON_ALL_DATA}`;
  const separation = findPair(study.separations, a, b);
  if (separation) {
    const [, , logP, ...given] = separation;
    const condition = given.length ? `given ${namesOf(given)}` : "outright";
    const isStricter = study.kind === "undirected" && logP <= Math.log(study.alpha);
    const level = isStricter ? " The level is stricter than alpha, to allow for many candidates." : "";
    return `${independent} ${condition} (p = ${pValue(logP)}).${level}`;
  }
  if (findPair(study.neverTogether, a, b)) return "No edge: no structure that fits all sites has one.";
  if (scored) return study.confidence ? `${noEdge}.` : "No edge: the search for the best score left it out.";
  if (findPair(study.ruledOut, a, b)) {
    const cause = study.confidence ? "" : ": the knowledge or other findings rule it out";
    return `${noEdge}, although no test${ON_ALL_DATA} separated them${cause}.`;
  }
  return `${independent} outright, given no other variable.`;
}

function describeConfidence(a, b) {
  const [first, second, share = 0, orientations = {}] = confidenceByPair.get(pairKey(a, b)) ?? [];
  const row = (name, value, kind = "") =>
    html("tr", { class: kind }, html("td", {}, name), html("td", { class: "number" }, percent(value)));
  const rows = Object.entries(orientations).map(([symbol, value]) =>
    row(joined(first, drawn(symbol), second), value));
  return [
    html("h4", {}, "Share of subsampled runs"),
    html("table", {}, rows, row("With any edge", share, "total")),
  ];
}
