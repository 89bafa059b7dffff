// Which pairs a filter's text means.

const STATUS_ORDER = ["present", "possible", "undecided", "untested", "absent"];
const STABLE = 0.9;

const shareOfRuns = ({ a, b }) => study.confidence && (confidenceByPair.get(pairKey(a, b))?.[2] ?? 0);

function absentPair(a, b) {
  const [, , logP = outrightLogP(a, b)] = separationByPair.get(pairKey(a, b)) ?? [];
  return { a, b, symbol: "·", status: "absent", logP, doubt: Boolean(findPair(study.inDoubt, a, b)) };
}

const byEvidence = (x, y) =>
  STATUS_ORDER.indexOf(x.status) - STATUS_ORDER.indexOf(y.status) ||
  shareOfRuns(y) - shareOfRuns(x) ||
  strength(valueOf(y) ?? 0) - strength(valueOf(x) ?? 0);

// Of the pairs with no edge, only those that came close are listed unasked.
const nearMisses = [...byPair([...(study.confidence ?? []), ...study.inDoubt])]
  .filter(([key]) => !edgeByPair.has(key))
  .map(([, [a, b]]) => absentPair(a, b));
const rankedEdges = [...study.edges, ...nearMisses].sort(byEvidence);

const absentCount = study.contrast ? 0 : (names.length * (names.length - 1)) / 2 - study.edges.length;
const absentPairs = () =>
  names.flatMap((_, b) => [...Array(b).keys()].filter((a) => !edgeByPair.has(pairKey(a, b))).map((a) => absentPair(a, b)))
    .sort(byEvidence);

// Each filter is its name, what its pairs have in common, and the test for that.
const KINDS = [
  ...STATUS_ORDER.map((status) => [status, `that are ${status}`, (edge) => edge.status === status]),
  ...["positive", "negative"].map((pen) => [pen, `that are ${pen}`, (edge) => edge.pen === pen]),
  ["unclear", "whose sign is unclear", (edge) => edge.pen === "unclear"],
  ["stable", `found in at least ${percent(STABLE)} of the runs`, (edge) => shareOfRuns(edge) >= STABLE],
  ["in doubt", "that are in doubt", (edge) => edge.doubt],
  ["kept", "that were kept despite a test", isKeptDespiteTest],
  ["single site", "that rest on a single site", (edge) => edge.sole],
  ["others disagree", "that one site shows and the others do not", (edge) => loneKind(edge) === "sole"],
  ["others cannot say", "that only one site could test", (edge) => loneKind(edge) === "unconfirmed"],
];
const SITES = study.sites.map((site) => [
  site,
  study.contrast ? `whose 95% interval at ${site} excludes 0` : `that ${site} shows by itself`,
  (edge) => edge.shownBy?.includes(site),
]);

/** The names and sizes of the filters that would list anything. */
const filtersOnOffer = () =>
  [...KINDS, ...SITES]
    .map(([name, , holds]) => [name, name === "absent" ? absentCount : rankedEdges.filter(holds).length])
    .filter(([, count]) => count);

/** A whole name wins over a part of one. */
function filtersCalled(text) {
  const key = matchKey(text);
  const ofVariables = (chosen, words) => ["", words, ({ a, b }) => chosen.has(a) || chosen.has(b)];
  const [variable, near] = [variableCalled(text), new Set(variablesContaining(text))];
  const whole = [
    variable !== undefined && ofVariables(new Set([variable]), `of ${labels[variable]}`),
    SITES.find(([name]) => name === text) ?? SITES.find(([name]) => matchKey(name) === key),
    KINDS.find(([name]) => name === key),
  ].filter(Boolean);
  return whole.length ? whole : [
    near.size && ofVariables(near, `of the variables whose names contain “${text.trim()}”`),
    ...SITES.filter(([name]) => matchKey(name).includes(key)),
  ].filter(Boolean);
}

/** Return the pairs that a filter's text means, and what they have in common. */
function matching(text) {
  if (!text.trim()) return [rankedEdges, rankedEdges.length ? `${counted(rankedEdges.length, "pair")}.` : "There are none."];
  const filters = filtersCalled(text);
  if (!filters.length) return [[], `No variable, site or filter is called “${text.trim()}”.`];
  const among = matchKey(text) === "absent" && absentCount
    ? [...rankedEdges.filter((edge) => edge.status !== "absent"), ...absentPairs()]
    : rankedEdges;
  const edges = among.filter((edge) => filters.some(([, , holds]) => holds(edge)));
  const share = `${edges.length.toLocaleString("en")} of ${counted(among.length, "pair")}`;
  return [edges, `Filtered to ${share}: those ${filters.map(([, words]) => words).join(", or ")}.`];
}
