// The variable-by-variable matrix. One that is too large for labels opens block by block.

const MAX_LABELLED = 130;
const BLOCK = 50;
const MAX_LABEL = 40;
const SHADES = [0.3, 0.5, 0.75, 1];
const WHOLE = { row: 0, column: 0, size: labels.length };

let block = WHOLE;

/** Show the block around a cell, unless the whole matrix is small enough to read. */
function openBlock(row, column) {
  const start = (at) => Math.max(0, Math.min(at - BLOCK / 2, labels.length - BLOCK));
  const isShown = [row - block.row, column - block.column].every((at) => at >= 0 && at < block.size);
  if (block.size > MAX_LABELLED || !isShown) {
    block = { row: start(row), column: start(column), size: BLOCK };
  }
}

function drawMatrix(chosen, onChoose) {
  const isLabelled = block.size <= MAX_LABELLED;
  const side = Math.min(block.size * 32, 720);
  const cell = side / block.size;
  const font = isLabelled ? Math.min(12, cell * 1.05) : 10;
  const ticks = Array.from({ length: block.size }, (_, at) => at).filter(
    (at) => isLabelled || at % Math.ceil(block.size / 20) === 0);
  const shown = ticks.flatMap((at) => [labels[block.row + at], labels[block.column + at]]);
  const margin = 8 + 0.6 * font * Math.max(...shown.map((name) => shortened(name).length));
  const full = side + margin + 1;

  const frame = svg("rect", { class: "frame", width: side, height: side });
  const picture = svg("svg",
    { viewBox: `${-margin} ${-margin} ${full} ${full}`, width: full, "font-size": font },
    frame,
    isLabelled && gridLines(cell, side),
    cursor(chosen, cell, side),
    cells(cell),
    ticks.map((at) => axisLabels(at, cell)));
  picture.addEventListener("click", (event) => {
    const box = frame.getBoundingClientRect();
    const row = Math.floor((block.size * (event.clientY - box.top)) / box.height);
    const column = Math.floor((block.size * (event.clientX - box.left)) / box.width);
    if (Math.min(row, column) < 0 || Math.max(row, column) >= block.size) return;
    if (isLabelled) return onChoose(block.row + row, block.column + column);
    openBlock(row, column);
    drawMatrix(chosen, onChoose);
  });
  document.querySelector("#matrix .drawing").replaceChildren(picture);
  document.getElementById("whole-matrix").hidden = block === WHOLE;
  document.getElementById("zoom-hint").hidden = isLabelled;
}

/** Cut the middle out of a long name, since names tend to differ at their ends. */
const shortened = (name) =>
  name.length > MAX_LABEL ? `${name.slice(0, MAX_LABEL / 2)}…${name.slice(1 - MAX_LABEL / 2)}` : name;

function axisLabels(at, cell) {
  const place = { y: (at + 0.5) * cell, dy: "0.35em" };
  return [
    svg("text", { ...place, x: -4, "text-anchor": "end" }, shortened(labels[block.row + at])),
    svg("text", { ...place, x: 4, transform: "rotate(-90)" }, shortened(labels[block.column + at])),
  ];
}

function gridLines(cell, side) {
  const step = cell < 10 ? 5 * cell : cell;
  let d = `M0 0L${side} ${side}`;
  for (let at = step; at < side - 1; at += step) d += `M0 ${at}H${side}M${at} 0V${side}`;
  return svg("path", { class: "grid", d });
}

/** Tint the row and the column of the chosen pair. */
function cursor([a, b], cell, side) {
  const [y, x] = [(a - block.row) * cell, (b - block.column) * cell];
  return [
    y >= 0 && y < side && svg("rect", { class: "cursor", y, width: side, height: cell }),
    x >= 0 && x < side && svg("rect", { class: "cursor", x, width: cell, height: side }),
  ];
}

/** Draw one path for each colour: there may be too many cells for an element each. */
function cells(cell) {
  const size = Math.max(cell - (cell > 10 ? 1 : 0.4), 1.4);
  const paths = new Map();
  for (const edge of study.edges) {
    // In an overview cells are drawn too large, and these would bury the edges.
    if (edge.status === "untested" && block.size > MAX_LABELLED) continue;
    const look = `${edge.sole ? "sole" : edge.status} ${shade(edge)}`;
    for (const [a, b] of [[edge.a, edge.b], [edge.b, edge.a]]) {
      const [row, column] = [a - block.row, b - block.column];
      if (Math.min(row, column) < 0 || Math.max(row, column) >= block.size) continue;
      const [x, y] = [column, row].map((at) => ((at + 0.5) * cell - size / 2).toFixed(1));
      paths.set(look, `${paths.get(look) ?? ""}M${x} ${y}h${size}v${size}h${-size}z`);
    }
  }
  return [...paths].map(([look, d]) => {
    const [colour, opacity] = look.split(" ");
    return svg("path", { class: colour, opacity, d });
  });
}

function shade(edge) {
  if (edge.status !== "present" || edge.sole || valueOf(edge) === null) return 1;
  const size = strength(valueOf(edge));
  return SHADES[[3, 10, 30].filter((step) => size >= step).length];
}
