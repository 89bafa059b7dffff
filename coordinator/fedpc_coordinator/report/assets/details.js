// The side panel: what is known of the chosen variable or pair.

const MAX_SUGGESTED = 10;
const STATUS_MEANINGS = {
  possible: "Possible: some of the structures that fit all sites have this edge, and some do not.",
  undecided: "Undecided: the search could not settle this pair.",
  untested: "Untested: no site could test this pair, so an edge is neither found nor ruled out.",
};
const WHY_KEPT = study.confidence
  ? "enough of the subsampled runs had the edge"
  : "another test or the knowledge spoke for it. This result does not record which; see its warnings";

const inDoubt = (why) => paragraph([html("strong", {}, "In doubt. "), why, " The warnings say what would settle it."], "notice");

function describe(a, b) {
  if (a === undefined) return describeNothing();
  if (b === undefined) return describeVariable(a);
  const edge = edgeByPair.get(pairKey(a, b));
  return [
    html("h3", {}, edge ? edgeName(edge) : `${labels[a]} and ${labels[b]}`),
    edge ? describeEdge(edge) : paragraph(whyNoEdge(a, b)),
    findPair(study.inDoubt, a, b) && inDoubt("A site withheld its part of that test, so the others decided it."),
    findPair(study.neverTogether, a, b) && paragraph("No site measured both.", "quiet"),
    study.confidence && describeConfidence(a, b),
  ];
}

function edgeItem(edge) {
  const status = edge.status !== "present" && html("span", { class: "quiet" }, ` ${edge.status}`);
  return html("li", {}, pairLink(edge.a, edge.b, edgeName(edge)), " ", estimateOf(edge), status);
}

function describeNothing() {
  const strongest = rankedEdges.slice(0, MAX_SUGGESTED).filter((edge) => edge.status === "present");
  const doubted = study.inDoubt.slice(0, MAX_SUGGESTED).map(([a, b]) => html("li", {}, pairLink(a, b, joined(a, "·", b))));
  return [
    paragraph("Choose an edge to see its evidence.", "quiet"),
    !study.contrast && !scored && paragraph("Choose two variables with no edge to see what separates them.", "quiet"),
    strongest.length && [html("h4", {}, study.confidence ? "Most stable" : "Strongest evidence"), html("ul", {}, strongest.map(edgeItem))],
    doubted.length && [html("h4", {}, "Absent, but in doubt"), html("ul", {}, doubted)],
  ];
}

function describeVariable(at) {
  const items = study.edges.filter((edge) => edge.a === at || edge.b === at).map(edgeItem);
  const facts = [names[at] !== labels[at] && names[at], study.units[at] && `in ${study.units[at]}`];
  return [
    html("h3", {}, labels[at]),
    paragraph(facts.filter(Boolean).join(", "), "quiet"),
    items.length ? html("ul", {}, items) : paragraph("It has no edges."),
    paragraph("Choose a second variable to see what joins or separates the two.", "quiet"),
  ];
}

function describeUnknown(text) {
  const near = variablesContaining(text).slice(0, 8);
  const hint = near.length ? ` Names that contain it: ${namesOf(near)}.` : "";
  return paragraph(`There is no such variable as “${text.trim()}”.${hint}`, "notice");
}

function describeEdge(edge) {
  const named = (letter) => labels[letter === "A" ? edge.a : edge.b];
  const meaning = study.meanings[edge.symbol]?.replace(/\b[AB]\b/g, named).concat(".");
  return [
    paragraph(STATUS_MEANINGS[edge.status] ?? meaning),
    edge.sure && paragraph(edge.sure.flatMap((sure, end) => sure === null ? [] :
      `The ${edge.symbol[2 * end] === "-" ? "tail" : "arrowhead"} at ${named("AB"[end])} has a confidence of ${percent(sure)}.`).join(" "), "quiet"),
    edge.origin && paragraph(`The arrow is given or implied ${edge.origin}.`),
    edge.doubt && inDoubt(edge.doubt),
    edge.sole && describeLone(edge),
    isKeptDespiteTest(edge) &&
      paragraph(`Kept although the test below would remove it, because ${edge.kept ?? WHY_KEPT}.`, "notice"),
    isBeyondTheScore(edge) &&
      paragraph(`The score cannot see this dependence, but the test does: p ${pValue(edge.logP)}.`),
    edge.effect && forestPlots(edge),
    study.confidence && edge.status === "present" && valueOf(edge) === null &&
      paragraph("The search on all the data gave no evidence on this edge.", "quiet"),
    valueOf(edge) !== null && describeEvidence(edge),
    edge.unanswered &&
      paragraph(`No site could answer ${edge.unanswered} of this pair's tests.`, "quiet"),
  ].flat();
}

function describeLone(edge) {
  const [finding, advice] = {
    sole: [`Only ${edge.sole} shows this edge.`,
      "The other sites do not, even together. It may be real there alone, or the others may be too small " +
      "to see it. Ask how that site recruited and measured, and run again without it before you generalise."],
    unconfirmed: [`Only ${edge.sole} could answer the test below.`,
      "No site speaks against the edge, so nothing needs mending. Report it as a finding of that site. " +
      "To confirm it, another site needs enough rows with all of this test's variables."],
  }[loneKind(edge)];
  return paragraph([html("strong", {}, finding), " ", advice], `notice ${loneKind(edge)}`);
}

function whyNoEdge(a, b) {
  if (study.contrast) return "Not compared: the graph has no such edge.";
  const noEdge = study.confidence ? "No edge in the consensus of the subsampled runs" : "No edge";
  const independent = `${noEdge}: they were found independent${ON_ALL_DATA}`;
  const separation = separationByPair.get(pairKey(a, b));
  if (separation) {
    const [, , logP, ...given] = separation;
    const condition = given.length ? `given ${namesOf(given)}` : "outright";
    const isStricter = study.kind === "undirected" && logP !== null && logP <= Math.log(study.alpha);
    const level = isStricter ? " The level is stricter here, to allow for many candidates." : "";
    return `${independent} ${condition}${logP === null ? "" : ` (p = ${pValue(logP)})`}.${level}`;
  }
  if (findPair(study.neverTogether, a, b)) return "No edge: no structure that fits all sites has one.";
  if (scored) return study.confidence ? `${noEdge}.` : "No edge: the search for the best score left it out.";
  if (findPair(study.ruledOut, a, b)) {
    const cause = study.confidence ? "" : ": the knowledge or other findings rule it out";
    return `${noEdge}, although no test${ON_ALL_DATA} separated them${cause}.`;
  }
  const logP = outrightLogP(a, b);
  return `${independent} outright, given no other variable${logP === null ? "" : ` (p = ${pValue(logP)})`}.`;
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
