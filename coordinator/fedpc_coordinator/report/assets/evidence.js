// An edge's closest test, or its gain in score, site by site.

const ON_ALL_DATA = study.confidence ? " on all the data" : "";

function describeEvidence(edge) {
  const sites = edge.evidence ?? [];
  const given = edge.given.length ? `given ${namesOf(edge.given)}` : "given no other variable";
  const bar = barScale([valueOf(edge), ...sites.map(([, value]) => value)]);
  const row = (name, value, colour, kind = "") =>
    html("tr", { class: kind }, html("th", {}, name), html("td", {}, bar(value, colour)),
      html("td", { class: "number" }, written(value)));
  const rows = sites.map((site) => {
    const [name, value, samples, reason] = site;
    const count = samples > 1 && html("span", { class: "quiet" }, ` (${counted(samples, study.sample)})`);
    if (value !== null) return row([name, count], value, siteClass(edge, site));
    return html("tr", {}, html("th", {}, name), html("td", { class: "quiet", colspan: 2 }, `no answer: ${reason ?? "unknown"}`));
  });
  const test = study.contrast
    ? "the difference, before correction"
    : `the test that came closest to removing the edge${ON_ALL_DATA}, ${given}`;
  const explanation = scored
    ? `The gain in score from keeping the edge${ON_ALL_DATA}, ${given}. The dashed line marks no gain.`
    : `p-values of ${test}. Bars that pass the dashed line have p\u00a0<\u00a0${Number(study.alpha.toPrecision(2))}.`;
  return [
    html("h4", {}, sites.length ? "Evidence by site" : "Evidence"),
    html("table", { class: "by-site" }, rows, row("All sites", valueOf(edge), "present", "total")),
    paragraph(explanation, "quiet"),
    study.masked && paragraph("The sites answered under masks, so only their sum is known.", "quiet"),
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
