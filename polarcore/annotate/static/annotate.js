// The page: which frame is shown, which changes are unsaved, and the talk with the server.

import { Panel } from "./panel.js";

const SIDES = ["Left", "Right"];
const byId = (id) => document.getElementById(id);
const placeOf = ({ view, frame }) => `${view}:${frame}`;

let session;
let views = [];
let frame = 0;
/** Unsaved changes by place. Null lenses remove a correction. */
let changes = new Map();
let history = [];
let saving = false;

async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("polarcore annotate is not answering. Start it again with --port " + location.port + ".");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Error(Array.isArray(detail) ? detail.map((problem) => problem.msg).join("\n") : detail);
}

function complain(message) {
  byId("error").textContent = message;
  byId("error").hidden = !message;
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

/** Every outlined frame, as it will be once the changes are saved. */
function outlined() {
  const all = new Map(session.drawn.map((entry) => [placeOf(entry), entry]));
  for (const [place, change] of changes) {
    if (change.lenses) all.set(place, { ...change, removable: true, unsaved: true });
    else all.delete(place);
  }
  return all;
}

class View {
  shown = null;
  detected = null;
  #loading = false;

  constructor(index) {
    this.index = index;
    this.source = session.views[index];
    this.card = byId("view").content.firstElementChild.cloneNode(true);
    byId("views").append(this.card);
    this.svg = this.card.querySelector("svg");
    this.svg.setAttribute("aria-label", `${SIDES[index]} view`);
    this.panel = new Panel(this.svg, this.source, (lenses) => this.#change(lenses), () => this.render());
    this.#button("draw").onclick = () => this.panel.draw(!this.panel.sketches);
    this.#button("keep").onclick = () => this.#change(this.detected);
    this.#button("remove").onclick = () => this.#change(null);
    this.#button("zoom").onclick = () => this.panel.zoom(!this.panel.zoomed);
  }

  get wanted() {
    return Math.min(frame, this.source.frames - 1);
  }

  /** Fetch the wanted frame. While scrubbing, frames that were passed meanwhile are never asked for. */
  async load() {
    if (this.#loading) return;
    this.#setLoading(true);
    try {
      while (this.shown !== this.wanted) await this.#fetch(this.wanted);
    } catch (error) {
      complain(error.message);
      this.panel.showPicture("");
      [this.shown, this.detected] = [null, null];
    }
    this.#setLoading(false);
    this.panel.follow();
  }

  async detect() {
    const index = this.shown;
    const lenses = await (await request(`/views/${this.index}/frames/${index}/outlines`)).json();
    if (index === this.shown) this.detected = lenses;
  }

  async #fetch(index) {
    const picture = await (await request(`/views/${this.index}/frames/${index}`)).blob();
    this.panel.showPicture(URL.createObjectURL(picture));
    [this.shown, this.detected] = [index, null];
    this.render();
    if (index === this.wanted) await this.detect();
    else this.shown = null;
  }

  #setLoading(loading) {
    this.#loading = loading;
    this.svg.classList.toggle("loading", loading);
    if (loading) this.panel.draw(false);
    this.render();
  }

  #button(action) {
    return this.card.querySelector(`[data-action=${action}]`);
  }

  #change(lenses) {
    if (this.shown !== null) change({ view: this.index, frame: this.shown, lenses });
  }

  render() {
    const drawn = outlined().get(placeOf({ view: this.index, frame: this.shown }));
    const [text, tone] = this.#state(drawn);
    const unready = this.#loading || this.shown === null;
    if (!this.panel.dragging) this.panel.showLenses(drawn?.lenses ?? this.detected);
    this.svg.classList.toggle("drawn", Boolean(drawn || this.panel.sketches));
    this.card.querySelector("h2").textContent = `${SIDES[this.index]}: ${this.source.file}, frame ${this.wanted}`;
    Object.assign(this.card.querySelector(".badge"), { textContent: text, className: `badge ${tone}` });
    Object.assign(this.#button("draw"), { disabled: unready, textContent: this.panel.sketches ? "Cancel" : "Draw lenses" });
    Object.assign(this.#button("keep"), { disabled: unready || !this.detected, hidden: Boolean(drawn) });
    Object.assign(this.#button("remove"), { disabled: unready || !drawn?.removable, hidden: !drawn });
    Object.assign(this.#button("zoom"), {
      disabled: !this.panel.zoomed && !this.panel.lenses,
      textContent: this.panel.zoomed ? "Whole frame" : "Zoom to lenses",
    });
  }

  #state(drawn) {
    const { sketches } = this.panel;
    if (this.#loading) return ["Looking…", ""];
    if (this.shown === null) return ["No picture", "bad"];
    if (sketches) return [`Drag across lens ${sketches.length + 1} of 2`, "warn"];
    if (drawn) return drawn.unsaved ? ["Not saved", "warn"] : ["In the session file", "good"];
    return this.detected ? ["Detected", "good"] : ["No lenses found", "bad"];
  }
}

function change(entry) {
  const place = placeOf(entry);
  const saved = session.drawn.find((drawn) => placeOf(drawn) === place);
  history.push(changes);
  changes = new Map(changes);
  if (entry.lenses || saved?.removable) changes.set(place, entry);
  else changes.delete(place);
  render();
}

function undo() {
  if (saving) return;
  changes = history.pop() ?? changes;
  render();
}

async function save() {
  if (saving || !changes.size) return;
  const sent = changes;
  saving = true;
  render();
  try {
    const body = JSON.stringify([...sent.values()]);
    const response = await request("/session", { method: "PATCH", headers: { "Content-Type": "application/json" }, body });
    session = await response.json();
    changes = new Map([...changes].filter(([place, entry]) => sent.get(place) !== entry));
    history = [];
    complain("");
  } catch (error) {
    complain(`Not saved. ${error.message}`);
  }
  await Promise.allSettled(views.filter((view) => view.shown !== null).map((view) => view.detect()));
  saving = false;
  render();
}

function goTo(wanted) {
  if (Number.isFinite(wanted) && !views.some((view) => view.panel.dragging)) {
    frame = Math.min(Math.max(Math.round(wanted), 0), Number(byId("scrubber").max));
  }
  byId("scrubber").value = byId("frame").value = frame;
  complain("");
  return Promise.all(views.map((view) => view.load()));
}

function markButton(entry) {
  const button = element("button", { textContent: `${SIDES[entry.view]} ${entry.frame}${entry.unsaved ? " *" : ""}` });
  const beyond = entry.frame >= session.views[entry.view].frames;
  if (beyond) button.textContent += " is past the end: remove it";
  button.onclick = () => (beyond ? change({ view: entry.view, frame: entry.frame, lenses: null }) : goTo(entry.frame));
  return button;
}

function render() {
  const advice = session.found ? [] : ["Go to a frame that shows both lenses, use Draw lenses in each view, and save."];
  const notes = [...session.problems, ...advice].map((text) => element("p", { className: "notice", textContent: text }));
  const marks = [...outlined().values()].sort((one, other) => one.frame - other.frame || one.view - other.view);
  byId("problems").replaceChildren(...notes);
  byId("marks").replaceChildren(...(marks.length ? marks.map(markButton) : ["none"]));
  byId("status").textContent = saving ? "Saving…" : changes.size ? `Unsaved changes: ${changes.size}` : "No unsaved changes";
  byId("save").disabled = saving || !changes.size;
  byId("undo").disabled = saving || !history.length;
  views.forEach((view) => view.render());
}

function press(event) {
  const command = (event.ctrlKey || event.metaKey) && { s: save, z: undo }[event.key];
  const step = !event.altKey && !event.target.matches("input") && { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (command) command();
  else if (step) goTo(frame + step * (event.shiftKey ? 10 : 1));
  else if (event.key === "Escape") views.forEach((view) => view.panel.draw(false));
  else return;
  event.preventDefault();
}

function listen() {
  byId("scrubber").oninput = byId("frame").onchange = (event) => goTo(event.target.valueAsNumber);
  byId("previous").onclick = () => goTo(frame - 1);
  byId("next").onclick = () => goTo(frame + 1);
  byId("undo").onclick = undo;
  byId("save").onclick = save;
  byId("brightness").oninput = () => byId("views").style.setProperty("--brightness", byId("brightness").value);
  byId("brightness").oninput();
  addEventListener("keydown", press);
  addEventListener("beforeunload", (event) => changes.size && event.preventDefault());
}

async function start() {
  session = await (await request("/session")).json();
  document.title = `${session.name} – polarcore annotate`;
  byId("name").textContent = session.name;
  byId("file").textContent = session.file;
  byId("scrubber").max = byId("frame").max = Math.max(...session.views.map((view) => view.frames)) - 1;
  views = [new View(0), new View(1)];
  listen();
  render();
  await goTo(0);
  views.forEach((view) => view.panel.zoom(session.found));
}

start().catch((error) => complain(error.message));
