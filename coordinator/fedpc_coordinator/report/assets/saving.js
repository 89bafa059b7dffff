// Taking a figure away. It is the one that `fedpc export` writes, with its legend.

const PIXELS_PER_POINT = 3;
const MAX_PIXELS = 16e6;

function download(blob, name) {
  const address = URL.createObjectURL(blob);
  html("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

async function saveFigure(button, view) {
  const { pair, level } = button.closest(".forest")?.dataset ?? {};
  const edge = edgeByPair.get(Number(pair));
  const [name, text] = edge ? [`forest-${names[edge.a]}-${names[edge.b]}`, edge.forests[level]] : [view, study.figures[view]];
  const format = button.dataset.save;
  if (format === "svg") return download(new Blob([text], { type: "image/svg+xml" }), `${name}.svg`);
  const image = html("img", { id: "figure-alone", src: `data:image/svg+xml,${encodeURIComponent(text)}` });
  await image.decode();
  if (format === "pdf") {
    addEventListener("afterprint", () => image.remove(), { once: true });
    document.body.append(image);
    return print();
  }
  const scale = Math.min(PIXELS_PER_POINT, Math.sqrt(MAX_PIXELS / (image.width * image.height)));
  const canvas = html("canvas", { width: Math.floor(image.width * scale), height: Math.floor(image.height * scale) });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => download(blob, `${name}.png`));
}
