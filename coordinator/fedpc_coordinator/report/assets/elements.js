// Building elements. All scripts are joined into one module.
// Names only ever become text nodes or attributes, never markup.

const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(3)) if (child) element.append(child);
  return element;
}

const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const parsed = (drawing) => new DOMParser().parseFromString(drawing, "image/svg+xml").documentElement;

const paragraph = (text, kind = "") => html("p", { class: kind }, text);

/** A button that chooses a pair, like the lines and boxes of the graph. */
const pairLink = (a, b, text) => html("button", { class: "link", "data-a": a, "data-b": b }, text);
const endsOf = ({ dataset }) => [dataset.a, dataset.b].filter(Boolean).map(Number);

const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${Math.min(Math.round(100 * share), share < 1 ? 99 : Infinity)}%`;
