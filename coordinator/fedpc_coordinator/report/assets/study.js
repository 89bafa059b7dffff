// The result, and the helpers that the other scripts share. They are joined into one module.
// Names only ever become text nodes or attributes, never markup.

const study = JSON.parse(document.getElementById("study").textContent);
const { labels, scored } = study;
study.untested.forEach((partners, a) =>
  partners.forEach((b) => study.edges.push({ a, b, status: "untested" })));

const pairKey = (a, b) => Math.min(a, b) * labels.length + Math.max(a, b);
const edgeByPair = new Map(study.edges.map((edge) => [pairKey(edge.a, edge.b), edge]));
const confidenceByPair = new Map((study.confidence ?? []).map((it) => [pairKey(...it), it]));

/** Find a pair in a list whose entries start with their two variables. */
const findPair = (list, a, b) => list.find((it) => pairKey(it[0], it[1]) === pairKey(a, b));

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(2)) if (child) element.append(child);
  return element;
}

const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A button that chooses a pair, like the lines and boxes of the graph. */
const pairLink = (a, b, text) => html("button", { class: "link", "data-a": a, "data-b": b }, text);

const RIGHT_TO_LEFT = /[\u0590-\u08ff\u202a-\u202e\ufb1d-\ufdff\ufe70-\ufefc]/;
const ARROWS = { "-->": "→", "<--": "←", "<->": "↔", "---": "—" };
const drawn = (symbol) =>
  ARROWS[symbol] ?? symbol.replace("->", "→").replace("<-", "←").replace(/-+/, "–").replaceAll("o", "○");

/** Unless isolated, two names in a right-to-left script swap places, and the arrow misleads. */
const isolated = (name) => (RIGHT_TO_LEFT.test(name) ? `\u2068${name}\u2069` : name);
const joined = (a, sign, b) => `${isolated(labels[a])} ${sign} ${isolated(labels[b])}`;
const edgeName = (edge) => joined(edge.a, edge.status === "untested" ? "?" : drawn(edge.symbol), edge.b);
const namesOf = (variables) => variables.map((at) => labels[at]).join(", ");
const percent = (share) => `${Math.round(100 * share)}%`;

/** Write a p-value from its logarithm, since the value itself may underflow. */
function pValue(logP) {
  if (logP > Math.log(0.001)) return Math.exp(logP).toPrecision(2);
  const power = Math.floor(logP / Math.LN10);
  const [digits, carry] = (10 ** (logP / Math.LN10 - power)).toExponential(1).split("e");
  return `${digits}e${power + Number(carry)}`;
}

// The evidence of an edge or a site is its gain in score under GES, and else its log p-value.
const valueOf = (edge) => (scored ? edge.gain : edge.logP) ?? null;
const written = (value) => (value === null ? "" : scored ? value.toFixed(1) : pValue(value));
const strength = (value) => (scored ? value : -value / Math.LN10);
const THRESHOLD = scored ? 0 : strength(Math.log(study.alpha));

const answering = (edge) => (edge.evidence ?? []).filter(([, value]) => value !== null);
const isKeptDespiteTest = (edge) =>
  !scored && edge.status === "present" && edge.logP > Math.log(study.alpha);

/** The class that colours a site's answer. */
function siteClass(edge, [name, value]) {
  if (value === null) return "silent";
  if (name === edge.sole) return "sole";
  return strength(value) >= THRESHOLD ? "present" : "weak";
}
