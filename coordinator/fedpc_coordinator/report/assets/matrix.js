// The variable-by-variable matrix. Only the part in view is drawn, so labels stay put and legible.

const FONT = 11;
const LABELLED_CELL = 13;
const LARGEST_CELL = 32;
const PRINTED_WIDTH = 680;

const order = study.networks.flatMap((network) => network.members);
const placeOf = new Map(order.map((variable, place) => [variable, place]));
const STRIPE = study.networks.length > 1 ? 8 : 0;

const sideOf = (cell, margin) => Math.floor(margin + order.length * cell + 1);

function matrixView(box, onChoose) {
  const sheet = box.appendChild(html("div", { class: "sheet" }));
  let [cell, margin, cursor] = [LABELLED_CELL, 0, []];

  const marginFor = (width) =>
    STRIPE + 6 + Math.min(0.56 * FONT * labels.reduce((most, it) => Math.max(most, it.length), 1), width / 4);
  const fitting = () => Math.min((Math.min(...roomIn(box)) - margin - 1) / order.length, LARGEST_CELL);

  function draw() {
    const [width, height] = roomIn(box).map((room) => Math.min(room, sideOf(cell, margin)));
    const shown = { left: box.scrollLeft, top: box.scrollTop, width: width - margin, height: height - margin };
    sheet.replaceChildren(matrixPicture(shown, cell, margin, cursor));
    $("#zoom-hint").hidden = cell >= LABELLED_CELL;
  }

  const zoom = viewport(box, (factor) => {
    const before = cell;
    margin = marginFor(roomIn(box)[0]);
    cell = clamp(cell * factor, fitting(), LARGEST_CELL);
    sheet.style.width = sheet.style.height = `${sideOf(cell, margin)}px`;
    draw();
    return cell / before;
  }, () => margin);
  const open = (x, y) => zoom(Math.max(1, (LABELLED_CELL + 1) / cell), x, y);

  /** Move the cursor to a row, and a column if given, and bring it into view. */
  function point(...places) {
    cursor = places;
    const [row, column = row] = places;
    const into = (place, start, length) =>
      place * cell < start || (place + 1) * cell > start + length ? place * cell - length / 2 : start;
    if (places.length) {
      open();
      box.scrollTo(into(column, box.scrollLeft, box.clientWidth - margin), into(row, box.scrollTop, box.clientHeight - margin));
    }
    draw();
  }

  box.addEventListener("scroll", draw);
  box.addEventListener("click", ({ clientX, clientY }) => {
    const { left, top } = sheet.querySelector(".frame").getBoundingClientRect();
    const places = [clientY - top + box.scrollTop, clientX - left + box.scrollLeft].map((at) => Math.floor(at / cell));
    if (clientX < left || clientY < top || Math.max(...places) >= order.length) return;
    if (cell < LABELLED_CELL) open(clientX, clientY);
    else onChoose(...places.map((place) => order[place]));
  });
  box.addEventListener("keydown", (event) => {
    const [row = 0, column = row] = cursor;
    const [right, down] = ARROW_KEYS[event.key] ?? [];
    if (right !== undefined) point(...[row + down, column + right].map((at) => clamp(at, 0, order.length - 1)));
    else if (event.key === "Enter" || event.key === " ") onChoose(order[row], order[column]);
    else return;
    event.preventDefault();
  });

  const side = PRINTED_WIDTH - marginFor(PRINTED_WIDTH);
  const printedCell = Math.min(side / order.length, LARGEST_CELL);
  const whole = { left: 0, top: 0, width: printedCell * order.length, height: printedCell * order.length };
  $("#printed-matrix").append(matrixPicture(whole, printedCell, marginFor(PRINTED_WIDTH), []));

  return {
    zoom,
    show: (chosen) => point(...chosen.map((variable) => placeOf.get(variable))),
    reset: () => zoom(0),
  };
}

/** Draw the part of the matrix that is `shown`, in pixels, with its labels in the margin. */
function matrixPicture(shown, cell, margin, cursor) {
  const { left, top, width, height } = shown;
  const inside = svg("svg", { width, height, viewBox: `${left} ${top} ${width} ${height}` },
    gridLines(cell), cursorBands(cursor, cell), cells(shown, cell));
  return svg("svg",
    { width: width + margin, height: height + margin, viewBox: `${-margin} ${-margin} ${width + margin} ${height + margin}`, "font-size": FONT },
    svg("rect", { class: "frame", width, height }),
    inside,
    svg("g", { "text-anchor": "end" }, axis(top, height, cell, margin, -1)),
    svg("g", { transform: "rotate(-90)" }, axis(left, width, cell, margin, 1)));
}

/** Label each row in view or, where they lie too close, the networks or every so many. */
function axis(start, length, cell, margin, side) {
  const most = Math.floor((margin - STRIPE - 5) / (0.56 * FONT));
  const label = (text, y) => y > 0 && y < length &&
    svg("text", { x: side * (STRIPE + 4), y, dy: "0.35em" }, shortened(text, most));
  let written = -Infinity;
  const networks = STRIPE && study.networks.map(({ name, colour, members }) => {
    const [from, to] = [0, members.length].map((at) => clamp((placeOf.get(members[0]) + at) * cell - start, 0, length));
    const middle = (from + to) / 2;
    const hasRoom = cell < LABELLED_CELL && to > from && middle >= written + FONT + 1;
    if (hasRoom) written = middle;
    const stripe = { x: side > 0 ? 2 : -STRIPE, y: from, width: STRIPE - 2, height: to - from, fill: colour };
    return [svg("rect", stripe, svg("title", {}, name)), hasRoom && label(name, middle)];
  });
  if (networks && cell < LABELLED_CELL) return networks;
  const every = cell < LABELLED_CELL ? Math.ceil((2 * LABELLED_CELL) / cell) : 1;
  return [networks, order.map((at, place) => place % every === 0 && label(labels[at], (place + 0.5) * cell - start))];
}

/** Cut the middle out of a long name, since names tend to differ at their ends. */
const shortened = (name, most) =>
  name.length > most ? `${name.slice(0, Math.floor(most / 2))}…${name.slice(1 - Math.ceil(most / 2))}` : name;

function gridLines(cell) {
  const side = order.length * cell;
  const lines = (places) => places.map((at) => `M0 ${at * cell}H${side}M${at * cell} 0V${side}`).join("");
  return [
    svg("path", { class: "grid", d: `M0 0L${side} ${side}${lines(cell < LABELLED_CELL ? [] : [...order.keys()])}` }),
    svg("path", { class: "borders", d: lines(study.networks.map(({ members }) => placeOf.get(members[0]))) }),
  ];
}

/** Tint the cursor's row and column. */
function cursorBands([row, column], cell) {
  const side = order.length * cell;
  return [
    row >= 0 && svg("rect", { class: "cursor", y: row * cell, width: side, height: cell }),
    column >= 0 && svg("rect", { class: "cursor", x: column * cell, width: cell, height: side }),
  ];
}

/** Draw one path for each colour: there may be too many cells for an element each. */
function cells({ left, top, width, height }, cell) {
  const size = Math.max(cell - (cell < LABELLED_CELL ? 0 : 1), 2).toFixed(1);
  const paths = new Map();
  for (const { a, b, status, shade = "var(--untested)" } of study.edges) {
    // Oversized cells of untested pairs would bury the edges.
    if (status === "untested" && cell < 2) continue;
    const ends = [a, b].map((variable) => (placeOf.get(variable) + 0.5) * cell - size / 2);
    for (const [x, y] of [ends, [ends[1], ends[0]]]) {
      if (x < left - cell || x > left + width || y < top - cell || y > top + height) continue;
      paths.set(shade, `${paths.get(shade) ?? ""}M${x.toFixed(1)} ${y.toFixed(1)}h${size}v${size}h${-size}z`);
    }
  }
  return [...paths].map(([shade, d]) => svg("path", { style: `fill: ${shade}`, d }));
}
