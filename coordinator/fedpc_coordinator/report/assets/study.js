// The result, and how its names and numbers are found and written.

const study = JSON.parse($("#study").textContent);
const { names, labels, scored } = study;
study.untested.forEach((partners, a) =>
  partners.forEach((b) => study.edges.push({ a, b, status: "untested" })));

const pairKey = (a, b) => Math.min(a, b) * labels.length + Math.max(a, b);
const edgeByPair = new Map(study.edges.map((edge) => [pairKey(edge.a, edge.b), edge]));
const byPair = (list) => new Map(list.map((it) => [pairKey(it[0], it[1]), it]));
const confidenceByPair = byPair(study.confidence ?? []);
const separationByPair = byPair(study.separations);

/** Find a pair in a list whose entries start with their two variables. */
const findPair = (list, a, b) => list.find((it) => pairKey(it[0], it[1]) === pairKey(a, b));

/** What two spellings of a name share: case and spacing do not count. */
const matchKey = (name) =>
  name.normalize("NFKC").toUpperCase().toLowerCase().trim().replace(/\s+/g, " ");

// Later entries win: a name over a label, and either over one with underscores for its spaces.
const positions = new Map([
  ...names.map((name, at) => [matchKey(name).replaceAll(" ", "_"), at]),
  ...[labels, names].flatMap((list) => list.map((name, at) => [matchKey(name), at])),
  ...[names, labels].flatMap((list) => list.map((name, at) => [name, at])),
]);
const variableCalled = (text) => positions.get(text) ?? positions.get(matchKey(text));
const variablesContaining = (text) =>
  [...names.keys()].filter((at) => matchKey(`${names[at]} ${labels[at]}`).includes(matchKey(text)));

/** Read the log p-value of a pair that is independent outright, a half-precision float. */
function outrightLogP(a, b) {
  const [low, high] = [Math.min(a, b), Math.max(a, b)];
  const byte = high * (high - 1) + 2 * low;
  const bytes = atob(study.outright.substr(4 * Math.floor(byte / 3), 8)).slice(byte % 3);
  const bits = bytes.charCodeAt(0) + 256 * bytes.charCodeAt(1);
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  if (!bytes || exponent === 31) return null;
  return -(exponent ? 1 + fraction : 2 * fraction) * 2 ** (exponent - 15);
}

const RIGHT_TO_LEFT = /[\u0590-\u08ff\u202a-\u202e\ufb1d-\ufdff\ufe70-\ufefc]/;
const ARROWS = { "-->": "→", "<--": "←", "<->": "↔", "---": "—" };
const drawn = (symbol) =>
  ARROWS[symbol] ?? symbol.replace("->", "→").replace("<-", "←").replace(/-+/, "–").replaceAll("o", "○");

/** Unless isolated, two names in a right-to-left script swap places, and the arrow misleads. */
const isolated = (name) => (RIGHT_TO_LEFT.test(name) ? `\u2068${name}\u2069` : name);
const joined = (a, sign, b) => `${isolated(labels[a])} ${sign} ${isolated(labels[b])}`;
const edgeName = (edge) => joined(edge.a, edge.status === "untested" ? "?" : drawn(edge.symbol), edge.b);
const namesOf = (variables) => variables.map((at) => labels[at]).join(", ");

/** Write a p-value from its logarithm, since the value itself may underflow. */
function pValue(logP) {
  if (logP > Math.log(0.001)) return Math.exp(logP).toPrecision(2);
  const power = Math.floor(logP / Math.LN10);
  const [digits, carry] = (10 ** (logP / Math.LN10 - power)).toExponential(1).split("e");
  return `${digits}e${power + Number(carry)}`;
}

// The evidence of an edge or a site is its gain in a scored search, and else its log p-value.
const valueOf = (edge) => (scored ? edge.gain : edge.logP) ?? null;
const written = (value) => (value === null ? "" : scored ? value.toFixed(1) : pValue(value));
const strength = (value) => (scored ? value : -value / Math.LN10);
const THRESHOLD = scored ? 0 : strength(Math.log(study.alpha));

const answering = (edge) => (edge.evidence ?? []).filter(([, value]) => value !== null);
const isKeptDespiteTest = (edge) =>
  Boolean(edge.kept) ||
  (!scored && !study.contrast && edge.status === "present" && edge.logP > Math.log(study.alpha));
const isBeyondTheScore = (edge) => scored && "logP" in edge;
const loneKind = (edge) => edge.sole && (answering(edge).length > 1 ? "sole" : "unconfirmed");

/** The class that colours a site's answer. */
function siteClass(edge, [name, value]) {
  if (value === null) return "silent";
  if (name === edge.sole) return loneKind(edge);
  return edge.shownBy?.includes(name) ? "present" : "weak";
}
