// The graph, which arrives drawn. It is one stop for Tab, and arrow keys move among its variables.

// The graph's labels have 13 pixels at a scale of 1. It opens whole unless they would be too small.
const SMALLEST_FITTED_SCALE = 0.7;
const LEGIBLE_SCALE = 0.9;
const LARGEST_FITTED_SCALE = 1.3;
const LARGEST_SCALE = 4;

function graphView(box) {
  const picture = box.querySelector("svg");
  const { width, height } = picture.viewBox.baseVal;
  const parts = [...picture.querySelectorAll("[data-a]")];
  const nodes = parts.filter((part) => !part.dataset.b);
  let scale = 1;

  const fitting = () => Math.min(roomIn(box)[0] / width, roomIn(box)[1] / height, LARGEST_FITTED_SCALE);
  const zoom = viewport(box, (factor) => {
    const before = scale;
    scale = clamp(scale * factor, fitting(), LARGEST_SCALE);
    picture.style.width = `${Math.floor(width * scale)}px`;
    $("#pan-hint").hidden = scale <= fitting() * 1.001;
    return scale / before;
  });

  for (const part of parts) {
    const [a, b] = endsOf(part);
    const name = b === undefined ? labels[a] : edgeName(edgeByPair.get(pairKey(a, b)));
    filled(part, { role: "button", "aria-label": name, tabindex: part === nodes[0] ? 0 : -1 }, []);
  }

  box.addEventListener("focusin", ({ target }) => {
    if (!nodes.includes(target)) return;
    for (const part of parts) part.setAttribute("tabindex", part === target ? 0 : -1);
  });
  box.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (target === box) return;
    if (key in ARROW_KEYS) nearest(target, nodes, ARROW_KEYS[key])?.focus();
    else if (key === "Enter" || key === " ") target.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    else return;
    event.preventDefault();
  });

  /** Mark what is chosen. Around a single variable, fade all but its neighbourhood. */
  function show(chosen) {
    const isNear = (at) => at === chosen[0] || edgeByPair.get(pairKey(at, chosen[0]))?.symbol;
    for (const part of parts) {
      const ends = endsOf(part);
      const belongs = ends.length === 1 ? isNear(ends[0]) : ends.includes(chosen[0]);
      const isChosen = ends.every((at) => chosen.includes(at));
      part.classList.toggle("chosen", isChosen);
      part.setAttribute("aria-pressed", isChosen);
      part.classList.toggle("faded", chosen.length === 1 && !belongs);
    }
    if (chosen.length) reveal(nodes[chosen.at(-1)]);
  }

  function reveal(node) {
    const [[x, y], own, all] = [centreOf(node), node.getBoundingClientRect(), box.getBoundingClientRect()];
    if (own.left > all.left && own.right < all.right && own.top > all.top && own.bottom < all.bottom) return;
    box.scrollBy(x - centreOf(box)[0], y - centreOf(box)[1]);
  }

  function reset() {
    zoom((fitting() < SMALLEST_FITTED_SCALE ? LEGIBLE_SCALE : fitting()) / scale);
    box.scrollTo((box.scrollWidth - box.clientWidth) / 2, 0);
  }

  return { zoom, show, reset };
}

function centreOf(element) {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  return [(left + right) / 2, (top + bottom) / 2];
}

/** Find the nearest element in a direction, where a step aside counts double. */
function nearest(from, elements, [alongX, alongY]) {
  const [startX, startY] = centreOf(from);
  const costs = elements.map((element) => {
    const [x, y] = centreOf(element);
    const ahead = (x - startX) * alongX + (y - startY) * alongY;
    return ahead > 1 ? ahead + 2 * Math.abs((x - startX) * alongY + (y - startY) * alongX) : Infinity;
  });
  const least = Math.min(...costs);
  return least < Infinity ? elements[costs.indexOf(least)] : undefined;
}
