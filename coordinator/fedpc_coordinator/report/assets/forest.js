// An edge's effect as a forest plot: each site's estimate, and the pooled one beneath.

const MAX_FOREST_PLOTS = 36;

const withMinus = (text) => text.replace(/^-/, "−");
const amount = (value, digits) => (value === null ? "?" : withMinus(value.toFixed(digits)));
const signedAmount = ({ interval: [estimate], digits }) => (estimate > 0 ? "+" : "") + amount(estimate, digits);
const rangeOf = ([, low, high], digits) => `${amount(low, digits)} to ${amount(high, digits)}`;

function forestPlot({ effect, pen }) {
  const [least, most] = [effect.ticks[0], effect.ticks.at(-1)];
  const place = (value) => clamp((100 * (value - least)) / (most - least), 0, 100);
  const at = (value) => `left: ${place(value)}%`;
  const between = (low, high) => `${at(low)}; right: ${100 - place(high)}%`;
  const row = (name, interval, kind, ...marks) =>
    html("tr", { class: kind },
      html("th", {}, name),
      html("td", {}, html("div", { class: "bar" }, html("b", { style: at(0) }), marks)),
      html("td", { class: "number" }, amount(interval[0], effect.digits), html("small", {}, rangeOf(interval, effect.digits))));

  const rows = effect.sites.map(([name, interval, weight, reason]) => {
    const [estimate, low, high] = interval;
    if (estimate === null) return silentRow(name, "no estimate", reason);
    const isCut = `${low < least ? "cut-left" : ""} ${high > most ? "cut-right" : ""}`;
    const size = `--size: ${4 + 11 * Math.sqrt(weight)}px`;
    return row(name, interval, "",
      html("i", { class: `whiskers ${isCut}`, style: between(low ?? estimate, high ?? estimate) }),
      html("i", { class: "square", style: `${at(estimate)}; ${size}`, title: `Weight ${percent(weight)}` }));
  });
  const [estimate, low, high] = effect.interval;
  const peak = `--peak: ${(100 * (estimate - low)) / (high - low || 1)}%`;
  const diamond = html("i", { class: `diamond ${pen}`, style: `${between(low, high)}; ${peak}` });
  const ticks = [0, ...[least, most].filter((end) => Math.abs(place(end) - place(0)) > 24)];
  const axis = html("div", { class: "bar axis" }, ticks.map((it) => html("span", { style: at(it) }, withMinus(`${it}`))));
  return [
    html("table", { class: "by-site" }, rows, row("All sites", effect.interval, "total", diamond),
      html("tr", {}, html("th", {}), html("td", {}, axis), html("td", {}))),
    paragraph([`${effect.units}, with 95% intervals. `, effect.remarks && `${effect.remarks.replace("² ", "²\u00a0")}. `, effect.meaning], "quiet"),
  ];
}

function drawForestPlots(edges) {
  const isWorthIt = ({ effect, pen }) =>
    effect?.sites.some(([, [estimate]]) => estimate !== null) && !(study.contrast && pen === "unclear");
  const estimated = edges.filter(isWorthIt);
  const plots = estimated.slice(0, MAX_FOREST_PLOTS).map((edge) =>
    html("figure", {}, html("h3", {}, pairLink(edge.a, edge.b, edgeName(edge))), forestPlot(edge)));
  const total = edges.filter((edge) => edge.effect).length;
  const which = study.contrast ? "those that survive correction" : "by strength of evidence";
  const rest = [`These are ${plots.length} of ${counted(total, "edge")}: ${which}. `,
    html("span", { class: "on-screen" }, "Choose any other to see its plot.")];
  $("#forests").hidden = !plots.length;
  filled($("#forests"), {}, [plots.length < total && paragraph(rest, "quiet"), html("div", {}, plots)]);
}
