// Where the forest plots go. They arrive drawn.

const MAX_FOREST_PLOTS = 36;

/** An edge from a category has a plot for each level. */
function forestPlots({ a, b, effect, forests }) {
  if (!forests) {
    const command = html("code", {}, "fedpc export DIR --format svg --edge A B");
    const size = `${effect.units}: ${effect.written} (95% interval ${effect.interval}). `;
    return paragraph([size, "The page has no room for this edge's forest plot. Draw it with ", command, "."]);
  }
  return forests.map((plot, level) =>
    html("figure", { class: "forest", "data-pair": pairKey(a, b), "data-level": level }, parsed(plot), $(".saving").cloneNode(true)));
}

function drawForestPlots(edges) {
  const plots = edges
    .filter(({ forests, pen }) => forests && !(study.contrast && pen === "unclear"))
    .slice(0, MAX_FOREST_PLOTS)
    .map(forestPlots);
  const total = edges.filter((edge) => edge.effect).length;
  const which = study.contrast ? "those that survive correction" : "by strength of evidence";
  const rest = [`These are ${plots.length} of ${counted(total, "edge")}: ${which}. `,
    html("span", { class: "on-screen" }, "Choose any other to see its plot.")];
  $("#forests").hidden = !plots.length || !study.effectsBySite;
  filled($("#forests"), {}, [plots.length < total && paragraph(rest, "quiet"), html("div", {}, plots)]);
}
