// Zooming and panning a drawing. It lies in a box that scrolls, which is all that a finger needs.

const ZOOM_STEP = 1.5;
const DRAG_FROM = 4;
const LEAST_ROOM = 200;

/** `resize(factor)` scales the drawing as far as it can, and returns the factor that it took. */
function viewport(box, resize, margin = () => 0) {
  function zoom(factor, x, y) {
    const bounds = box.getBoundingClientRect();
    const left = (x === undefined ? box.clientWidth / 2 : x - bounds.left) - margin();
    const top = (y === undefined ? box.clientHeight / 2 : y - bounds.top) - margin();
    const { scrollLeft, scrollTop } = box;
    const taken = resize(factor);
    box.scrollTo((scrollLeft + left) * taken - left, (scrollTop + top) * taken - top);
  }

  box.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(clamp(-event.deltaY / 100, -0.3, 0.3)), event.clientX, event.clientY);
  }, { passive: false });

  box.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    const factor = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP }[key];
    if (factor && !ctrlKey && !metaKey) zoom(factor);
  });

  let apart = 0;
  box.addEventListener("touchstart", () => (apart = 0), { passive: true });
  box.addEventListener("touchmove", (event) => {
    const [one, two] = event.touches;
    if (!two) return;
    const distance = Math.hypot(one.clientX - two.clientX, one.clientY - two.clientY);
    if (apart) zoom(distance / apart, (one.clientX + two.clientX) / 2, (one.clientY + two.clientY) / 2);
    apart = distance;
  }, { passive: true });

  let dragged = 0;
  box.addEventListener("pointerdown", () => (dragged = 0));
  box.addEventListener("pointermove", ({ pointerType, buttons, movementX, movementY }) => {
    if (pointerType !== "mouse" || buttons !== 1) return;
    dragged += Math.hypot(movementX, movementY);
    box.scrollBy(-movementX, -movementY);
  });
  box.addEventListener("click", (event) => dragged > DRAG_FROM && event.stopPropagation(), true);

  return zoom;
}

/** The room that a drawing has, in pixels. */
const roomIn = (box) =>
  [Math.max(box.clientWidth, LEAST_ROOM), parseFloat(getComputedStyle(box).maxHeight) || Infinity];

const ARROW_KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
