// One view: its picture, its outlines, and the pointer's work on them. Coordinates are the frame's own pixels.

const SVG = "http://www.w3.org/2000/svg";
const HANDLE_RADIUS = 3.5;
const SMALLEST_LENS = 8;
const NUDGES = { ArrowLeft: [-0.5, 0], ArrowRight: [0.5, 0], ArrowUp: [0, -0.5], ArrowDown: [0, 0.5] };

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Sixteen points of a rounded lens that fills the box between two corners. */
function lensInBox([x0, y0], [x1, y1]) {
  return Array.from({ length: 16 }, (_, k) => {
    const [cos, sin] = [Math.cos((k * Math.PI) / 8), Math.sin((k * Math.PI) / 8)];
    const reach = (Math.abs(cos) ** 2.8 + Math.abs(sin) ** 2.8) ** (-1 / 2.8);
    return [(x0 + x1 + Math.abs(x1 - x0) * reach * cos) / 2, (y0 + y1 + Math.abs(y1 - y0) * reach * sin) / 2];
  });
}

export class Panel {
  lenses = null;
  /** The lenses drawn so far, or null when not drawing. */
  sketches = null;
  zoomed = false;
  #box;
  #drag = null;
  #followed = null;

  /** `onEdit` gets both outlines after each change; `onMode` hears of drawing and zooming. */
  constructor(svg, { width, height }, onEdit, onMode) {
    Object.assign(this, { svg, width, height, onEdit, onMode });
    this.image = svg.querySelector("image");
    this.group = svg.querySelector(".lenses");
    this.sketch = svg.querySelector(".sketch");
    this.image.setAttribute("width", width);
    this.image.setAttribute("height", height);
    svg.addEventListener("pointerdown", (event) => this.#press(event));
    svg.addEventListener("pointermove", (event) => this.#drag?.move(this.#at(event)));
    svg.addEventListener("lostpointercapture", () => this.#endDrag());
    svg.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    svg.addEventListener("keydown", (event) => this.#nudge(event));
    new ResizeObserver(() => this.#redraw()).observe(svg);
    this.#look([0, 0, width, height], false);
  }

  get dragging() {
    return this.#drag !== null;
  }

  showPicture(url) {
    URL.revokeObjectURL(this.image.getAttribute("href"));
    this.image.setAttribute("href", url);
  }

  showLenses(lenses) {
    this.lenses = lenses;
    this.#redraw();
  }

  /** Outlines to look at and not to move. */
  showTracked(lenses) {
    this.svg.querySelector(".tracked").setAttribute("d", lenses.map((outline) => `M${outline.join(" ")}Z`).join(""));
  }

  /** Let go of the point that the arrow keys nudge. */
  release() {
    if (this.svg.contains(document.activeElement)) document.activeElement.blur();
  }

  draw(on) {
    this.sketches = on ? [] : null;
    this.svg.classList.toggle("drawing", on);
    this.#redraw();
    this.onMode();
  }

  zoom(toLenses) {
    const points = this.lenses?.flat();
    if (toLenses && points) {
      const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
      const [left, top] = [Math.min(...xs), Math.min(...ys)];
      const [width, height] = [Math.max(...xs) - left, Math.max(...ys) - top];
      this.#look([left - 0.2 * width, top - 0.2 * height, 1.4 * width, 1.4 * height], true);
    } else {
      this.#look([0, 0, this.width, this.height], false);
    }
    this.onMode();
  }

  /** Move with the wearer, so that whatever the user zoomed in on stays where it is. */
  follow() {
    if (!this.lenses) return;
    const points = this.lenses.flat();
    const centre = [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
    const [across, down] = centre.map((at, axis) => at - (this.#followed ?? centre)[axis]);
    const [left, top, width, height] = this.#box;
    this.#followed = centre;
    if (this.zoomed) this.#look([left + across, top + down, width, height], true);
  }

  #look(box, zoomed) {
    [this.#box, this.zoomed] = [box, zoomed];
    this.svg.setAttribute("viewBox", box.join(" "));
    this.#redraw();
  }

  #at(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [x, y];
  }

  #inFrame([x, y]) {
    return [clamp(x, 0, this.width - 1), clamp(y, 0, this.height - 1)];
  }

  /** Elements are kept while their number stays the same, so that a point keeps the focus. */
  #redraw() {
    const lenses = this.sketches ?? this.lenses ?? [];
    const counts = lenses.map((outline) => outline.length).join();
    if (this.group.dataset.counts !== counts) this.#rebuild(lenses, counts);
    const radius = HANDLE_RADIUS / (this.svg.getScreenCTM()?.a || 1);
    for (const element of this.group.children) {
      const outline = lenses[element.dataset.lens];
      const point = outline[element.dataset.point];
      const attributes = point ? { cx: point[0], cy: point[1], r: radius } : { points: outline.join(" ") };
      for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    }
  }

  #rebuild(lenses, counts) {
    const make = (tag, data) => {
      const element = document.createElementNS(SVG, tag);
      Object.assign(element.dataset, data);
      return element;
    };
    const handle = (lens, point) => {
      const circle = make("circle", { lens, point });
      circle.setAttribute("tabindex", 0);
      circle.setAttribute("aria-label", `Point ${point + 1} of the lens on the ${lens ? "right" : "left"}`);
      return circle;
    };
    this.group.dataset.counts = counts;
    this.group.replaceChildren(
      ...lenses.map((_, lens) => make("polygon", { lens })),
      ...lenses.flatMap((outline, lens) => outline.map((_, point) => handle(lens, point))),
    );
  }

  #press(event) {
    if (event.button !== 0) return;
    const from = this.#at(event);
    if (this.sketches) this.#drag = this.#sketching(from);
    else if (event.target.dataset.lens) this.#drag = this.#moving(from, event.target.dataset, event.shiftKey);
    else this.#drag = this.#panning(from);
    this.svg.setPointerCapture(event.pointerId);
  }

  #endDrag() {
    const drag = this.#drag;
    this.#drag = null;
    drag?.end?.();
  }

  #panning(from) {
    return {
      move: ([x, y]) => {
        const [left, top, width, height] = this.#box;
        this.#look([left + from[0] - x, top + from[1] - y, width, height], this.zoomed);
      },
    };
  }

  #moving(from, target, both) {
    const before = this.lenses;
    return {
      move: ([x, y]) => {
        if (x !== from[0] || y !== from[1]) this.showLenses(this.#moved(before, target, both, [x - from[0], y - from[1]]));
      },
      end: () => {
        if (this.lenses === before) return;
        this.release();
        this.onEdit(this.lenses);
      },
    };
  }

  #moved(lenses, { lens, point }, both, [across, down]) {
    const chosen = (l, k) => both || (l === Number(lens) && (point === undefined || k === Number(point)));
    return lenses.map((outline, l) =>
      outline.map(([x, y], k) => this.#inFrame(chosen(l, k) ? [x + across, y + down] : [x, y])),
    );
  }

  #sketching(start) {
    const from = this.#inFrame(start);
    let to = from;
    return {
      move: (point) => {
        to = this.#inFrame(point);
        this.sketch.setAttribute("points", lensInBox(from, to).join(" "));
      },
      end: () => {
        this.sketch.setAttribute("points", "");
        if (this.sketches && [0, 1].every((axis) => Math.abs(to[axis] - from[axis]) >= SMALLEST_LENS)) {
          this.#addSketch(lensInBox(from, to));
        }
      },
    };
  }

  #addSketch(outline) {
    const lenses = [...this.sketches, outline].sort((one, other) => one[0][0] - other[0][0]);
    if (lenses.length === 2) {
      this.draw(false);
      this.onEdit(lenses);
    } else {
      this.sketches = lenses;
      this.#redraw();
      this.onMode();
    }
  }

  #wheel(event) {
    event.preventDefault();
    const [x, y] = this.#at(event);
    const [left, top, width, height] = this.#box;
    const factor = clamp(Math.exp(clamp(event.deltaY, -120, 120) / 500), 20 / width, (1.2 * this.width) / width);
    this.#look([x + (left - x) * factor, y + (top - y) * factor, width * factor, height * factor], true);
    this.onMode();
  }

  #nudge(event) {
    const busy = this.sketches || this.svg.classList.contains("loading");
    if (busy || !event.target.dataset.point || !NUDGES[event.key]) return;
    event.preventDefault();
    event.stopPropagation();
    this.onEdit(this.#moved(this.lenses, event.target.dataset, event.shiftKey, NUDGES[event.key]));
  }
}
