// Taking things away: a figure as SVG or PNG, its data as CSV, and the methods as plain text.

const PNG_SCALE = 3;
const MARGIN_PX = 16;
const PAINT = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-dasharray", "stroke-linecap", "opacity"];
const FONT = ["font-size", "font-weight"];
const GEOMETRY = { x: "width", x1: "width", x2: "width", cx: "width", width: "width", y: "height", y1: "height", y2: "height", cy: "height", height: "height", r: "diagonal" };

// `rows()` gives the data with a header, and `name()` the file's. Without them, the figure's table and heading do.
function offerSaving(figure, { rows = () => tableRows(figure), name = () => figure.dataset.save } = {}) {
  const files = {
    SVG: async () => new Blob([standalone(figure).markup], { type: "image/svg+xml" }),
    PNG: () => raster(standalone(figure)),
    CSV: async () => new Blob([csv(rows())], { type: "text/csv" }),
  };
  const buttons = Object.entries(files).map(([format, content]) => {
    const button = make("button", { "aria-label": `Save ${figure.dataset.save} as ${format}` }, format);
    button.onclick = async () => {
      const stem = `${figure.closest("[data-whose]").dataset.whose} ${name()}`.replace(/[^\p{L}\p{N}]+/gu, "-");
      const href = URL.createObjectURL(await content());
      make("a", { href, download: `${stem.toLowerCase().slice(0, 120)}.${format.toLowerCase()}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    };
    return button;
  });
  find(":scope > .save", figure)?.remove();
  figure.append(make("p", { class: "save screen-only" }, "Save as", buttons));
}

function tableRows(figure) {
  const entry = (cell) => ("value" in cell.dataset ? Number(cell.dataset.value) : cell.textContent.trim());
  return findAll("tr", figure).map((row) => findAll("th, td:not(.meter)", row).map(entry));
}

function csv(rows) {
  const field = (entry) => {
    if (typeof entry === "number") return Number.isFinite(entry) ? String(Number(entry.toPrecision(7))) : "";
    const text = String(entry ?? "");
    // As in the output folder, text that a spreadsheet would run as a formula gets an apostrophe.
    const isFormula = /^\s*[=+\-@]|^[\t\r]/.test(text) && !/^[+-]?\d+\.?\d*$/.test(text);
    return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
  };
  return rows.map((row) => `${row.map(field).join(",")}\n`).join("");
}

// The figure as it lies on the page, in the light theme. Drawing programs get plain pixels and attributes.
function standalone(figure) {
  const root = document.documentElement;
  root.classList.add("saving");
  figure.classList.add("saved");
  const frame = figure.getBoundingClientRect();
  const [width, height] = [figure.scrollWidth + 2 * MARGIN_PX, Math.ceil(frame.height) + 3 * MARGIN_PX];
  const whose = { x: MARGIN_PX, y: height - MARGIN_PX / 2, "font-size": 10, fill: "#5a6470" };
  const svg = make(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": "Arial, Helvetica, sans-serif" },
    make("rect", { width, height, fill: "white" }),
    make("g", { transform: `translate(${MARGIN_PX - frame.x} ${MARGIN_PX - frame.y})` }, [...figure.childNodes].map(traced)),
    make("text", whose, figure.closest("[data-whose]").dataset.whose),
  );
  figure.classList.remove("saved");
  root.classList.remove("saving");
  // XML cannot hold control characters, which a name may.
  return { markup: new XMLSerializer().serializeToString(svg).replace(/[\0-\x1f\ufffe\uffff]/g, " "), width, height };
}

function traced(node) {
  if (node.nodeType === Node.TEXT_NODE) return tracedText(node);
  if (node.nodeType !== Node.ELEMENT_NODE || !node.checkVisibility()) return null;
  const { x, y, width, height } = node.getBoundingClientRect();
  const [box, style] = [{ x, y, width, height }, getComputedStyle(node)];
  if (node.matches("svg")) return tracedDrawing(node, box);
  if (node.matches("canvas, img")) {
    const image = make("image", { ...box, preserveAspectRatio: "none", opacity: style.opacity });
    image.setAttributeNS("http://www.w3.org/1999/xlink", "xlink:href", node.src ?? node.toDataURL());
    return image;
  }
  const rx = Math.min(parseFloat(style.borderTopLeftRadius), width / 2);
  const ground = node.matches(".screen, .key, [class^=shade]:not(.shade-0)") ? make("rect", { ...box, rx, fill: style.backgroundColor }) : null;
  const parts = [ground, [...node.childNodes].map(traced)];
  if (!node.matches(".screen")) return parts;
  return [make("clipPath", { id: "screen" }, make("rect", box)), make("g", { "clip-path": "url(#screen)" }, parts)];
}

function tracedText(node) {
  const lines = new Map();
  for (const { 0: word, index } of node.data.matchAll(/[^\s-]+-?\s*|-\s*/g)) {
    const span = new Range();
    span.setStart(node, index);
    span.setEnd(node, index + 1);
    const { x, y, height } = span.getBoundingClientRect();
    const baseline = Math.round(y + 0.8 * height);
    if (!lines.has(baseline)) lines.set(baseline, { x, words: [] });
    lines.get(baseline).words.push(word);
  }
  const style = { ...styleOf(node.parentElement, FONT), fill: getComputedStyle(node.parentElement).color };
  return [...lines].map(([y, { x, words }]) => make("text", { x, y, ...style }, words.join("").trim()));
}

function tracedDrawing(svg, { x, y, width, height }) {
  const lengths = { width, height, diagonal: Math.hypot(width, height) / Math.SQRT2 };
  const zoom = svg.hasAttribute("viewBox") ? width / svg.viewBox.baseVal.width : 1;
  const marks = findAll("line, rect, circle, path, text", svg).map((mark) => {
    const isText = mark.matches("text");
    const copy = make(mark.tagName, styleOf(mark, isText ? ["fill", ...FONT] : PAINT), isText ? mark.textContent : null);
    for (const { name, value } of mark.attributes) {
      const isShare = name in GEOMETRY && value.endsWith("%");
      if (name !== "class") copy.setAttribute(name, isShare ? ((parseFloat(value) / 100) * lengths[GEOMETRY[name]]).toFixed(2) : value);
    }
    if (!isText) copy.setAttribute("stroke-width", parseFloat(copy.getAttribute("stroke-width")) / zoom);
    if (!mark.matches(".screen .label")) return copy;
    // Few drawing programs know `paint-order`, so the label's halo is a copy beneath it.
    const halo = copy.cloneNode(true);
    for (const [name, value] of Object.entries(styleOf(mark, ["stroke", "stroke-width", "stroke-linejoin"]))) halo.setAttribute(name, value);
    return [halo, copy];
  });
  return make("g", { transform: `translate(${x} ${y}) scale(${zoom})` }, marks);
}

function styleOf(element, names) {
  const style = getComputedStyle(element);
  return Object.fromEntries(names.map((name) => [name, style.getPropertyValue(name)]));
}

async function raster({ markup, width, height }) {
  const image = make("img", { src: `data:image/svg+xml,${encodeURIComponent(markup.toWellFormed())}` });
  await image.decode();
  const canvas = make("canvas", { width: PNG_SCALE * width, height: PNG_SCALE * height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

async function copyMethods() {
  const [prose, status] = [find("#methods .prose"), find("#copied")];
  const paragraphs = findAll("p, h3", prose).map((part) => part.textContent.replace(/\s+/g, " ").trim());
  try {
    await navigator.clipboard.writeText(paragraphs.join("\n\n"));
    status.textContent = "Copied, with the references.";
  } catch {
    getSelection().selectAllChildren(prose);
    status.textContent = "The browser keeps the clipboard closed. The text is selected: copy it with the keyboard.";
  }
}
