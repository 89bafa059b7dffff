// The matrix. Its cells arrive drawn, and labels are put beside those in view, so they stay legible.

const FONT = 11;
const LABELLED_CELL = 13;
const LARGEST_CELL = 32;

const order = study.networks.flatMap((network) => network.members);
const placeOf = new Map(order.map((variable, place) => [variable, place]));
const CELLS = parsed(study.figures.matrix).querySelector(".cells");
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

  return {
    zoom,
    show: (chosen) => point(...chosen.map((variable) => placeOf.get(variable))),
    reset: () => zoom(0),
  };
}

/** Draw the part of the matrix that is `shown`, in pixels, with its labels in the margin. */
function matrixPicture(shown, cell, margin, cursor) {
  const { left, top, width, height } = shown;
  const { length } = order;
  CELLS.style.setProperty("--pixel", 1 / cell);
  CELLS.classList.toggle("ruled", cell >= LABELLED_CELL);
  const viewBox = [left, top, width, height].map((pixels) => pixels / cell).join(" ");
  const inside = svg("svg", { width, height, viewBox }, CELLS,
    cursor[0] >= 0 && svg("rect", { class: "cursor", y: cursor[0], width: length, height: 1 }),
    cursor[1] >= 0 && svg("rect", { class: "cursor", x: cursor[1], width: 1, height: length }));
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
    svg("text", { x: side * (STRIPE + 4), y, dy: "0.35em" }, shortened(text, most), text.length > most && svg("title", {}, text));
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
