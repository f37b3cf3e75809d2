// The page: which frame is shown, which changes are unsaved, and the talk with the server.

import { Edits, placeOf } from "./edits.js";
import { keyName } from "./keys.js";
import { Panel } from "./panel.js";

const SIDES = ["Left", "Right"];
const UNUSABLE = { 1: "No lenses found", 2: "Tracked as covered", 3: "Tracked as turned away" };
const POLL_MS = 500;
const byId = (id) => document.getElementById(id);

let session;
let edits;
let views = [];
let frame = 0;
let saving = false;
let nextPoll;

async function request(path, options) {
  const response = await fetch(path, options).catch(() => null);
  if (!response || response.status === 403) {
    throw new Error(
      `The polarcore annotate of this page has stopped. Start it for ${session?.file ?? "the session"} with ` +
        `--port ${location.port}, and open its new address in this tab, which keeps your changes.`,
    );
  }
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

class View {
  shown = null;
  /** The server's outlines for the frame shown. `status` is null while they are only a guess. */
  found = null;
  #loading = false;

  constructor(index) {
    this.index = index;
    this.source = session.views[index];
    this.card = byId("view").content.firstElementChild.cloneNode(true);
    byId("views").append(this.card);
    this.svg = this.card.querySelector("svg");
    this.svg.setAttribute("aria-label", `${SIDES[index]} view`);
    this.panel = new Panel(this.svg, this.source, (lenses) => this.#change(lenses), render);
    const actions = {
      draw: () => this.panel.draw(!this.panel.sketches),
      keep: () => this.#change(this.detected),
      remove: () => this.#change(null),
      zoom: () => this.panel.zoom(!this.panel.zoomed),
    };
    // Each button turns into its opposite, which the second half of a double click must not press.
    for (const [name, act] of Object.entries(actions)) this.#button(name).onclick = ({ detail }) => detail < 2 && act();
  }

  /** Every other point, which is as many as anyone wants to drag. */
  get detected() {
    return this.found?.lenses?.map((outline) => outline.filter((_, point) => point % 2 === 0)) ?? null;
  }

  get halfDrawn() {
    return this.panel.sketches?.length > 0;
  }

  get wanted() {
    return Math.min(frame, this.source.frames - 1);
  }

  /** Fetch the wanted frame. While scrubbing, frames that were passed meanwhile are never asked for. */
  async load() {
    if (this.#loading || this.shown === this.wanted) return;
    this.#setLoading(true);
    try {
      while (this.shown !== this.wanted) await this.#fetch(this.wanted);
    } catch (error) {
      complain(error.message);
      this.panel.showPicture("");
      [this.shown, this.found] = [null, null];
    }
    this.#setLoading(false);
    this.panel.follow();
  }

  async detect() {
    const index = this.shown;
    const found = await (await request(`views/${this.index}/frames/${index}/outlines`)).json();
    if (index === this.shown) this.found = found;
  }

  async #fetch(index) {
    const picture = await (await request(`views/${this.index}/frames/${index}`)).blob();
    this.panel.showPicture(URL.createObjectURL(picture));
    [this.shown, this.found] = [index, null];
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
    const drawn = edits.outlined.get(placeOf({ view: this.index, frame: this.shown }));
    const [text, tone] = this.#state(drawn);
    const unready = this.#loading || this.shown === null;
    if (!this.panel.dragging) this.panel.showLenses(drawn?.lenses ?? this.detected);
    this.panel.showTracked((drawn && this.found?.status && this.found.lenses) || []);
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
    if (session.tracking) return [this.found?.lenses ? "First guess; tracking…" : "Tracking…", "warn"];
    if (!this.found?.lenses) return [UNUSABLE[1], "bad"];
    if (!this.found.status) return ["First guess", "warn"];
    const worst = Math.max(...this.found.status);
    return worst ? [UNUSABLE[worst], "bad"] : ["Tracked", "good"];
  }
}

function change(entry) {
  edits.add(entry);
  render();
}

function undo() {
  if (!saving) edits.undo();
  render();
}

/** Take up the server's word on the session, and go on asking for as long as it tracks. */
async function accept(description) {
  const tracked = session?.tracking && !description.tracking;
  edits.drawn = description.drawn;
  if (tracked) await Promise.allSettled(views.filter((view) => view.shown !== null).map((view) => view.detect()));
  session = description;
  clearTimeout(nextPoll);
  if (session.tracking) nextPoll = setTimeout(refresh, POLL_MS);
}

async function refresh() {
  const { drawn } = edits;
  try {
    const description = await (await request("session")).json();
    // A save has the later word, and a drag builds on what the file held when it began.
    if (saving || drawn !== edits.drawn || views.some((view) => view.panel.dragging)) nextPoll = setTimeout(refresh, POLL_MS);
    else await accept(description);
  } catch (error) {
    if (byId("error").hidden) complain(error.message);
  }
  render();
}

async function save() {
  const sent = edits.all;
  if (saving || !sent.length) return;
  saving = true;
  render();
  try {
    const options = { method: "PATCH", headers: { "Content-Type": "application/json" }, body: JSON.stringify(sent) };
    await accept(await (await request("session", options)).json());
    edits.markSaved(sent);
    complain("");
  } catch (error) {
    complain(`Not saved. ${error.message}`);
  }
  saving = false;
  await refresh();
}

function settleClashes(keepMine) {
  edits.settleClashes({ keepMine });
  complain("");
  render();
}

function goTo(wanted) {
  const halfDrawn = views.some((view) => view.halfDrawn);
  if (Number.isFinite(wanted) && !halfDrawn && !views.some((view) => view.panel.dragging)) {
    frame = Math.min(Math.max(Math.round(wanted), 0), Number(byId("scrubber").max));
  }
  byId("scrubber").value = byId("frame").value = frame;
  complain(halfDrawn ? "Draw the second lens first, or press Esc to drop the one that you drew." : "");
  return Promise.all(views.map((view) => view.load()));
}

function describeUnsaved() {
  const parts = [edits.all.length, views.some((view) => view.halfDrawn) && "a half-drawn pair"].filter(Boolean);
  return parts.length ? `Unsaved changes: ${parts.join(", and ")}` : "";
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
  const marks = [...edits.outlined.values()].sort((one, other) => one.frame - other.frame || one.view - other.view);
  byId("problems").replaceChildren(...notes);
  const buttons = marks.map(markButton);
  // Buttons are kept while they read the same, or a poll could swallow a click on one.
  const text = buttons.map((button) => button.textContent).join("") || "none";
  if (byId("marks").textContent !== text) byId("marks").replaceChildren(...(marks.length ? buttons : [text]));
  byId("status").textContent = saving ? "Saving…" : describeUnsaved() || "No unsaved changes";
  byId("save").disabled = saving || !edits.all.length;
  byId("undo").disabled = saving || !edits.canUndo;
  const clashes = edits.clashes.map((edit) => `${SIDES[edit.view]} ${edit.frame}`).join(", ");
  byId("clash").hidden = !clashes;
  byId("clashes").textContent = `Changed both here and in the file: ${clashes}.`;
  views.forEach((view) => view.render());
}

function press(event) {
  const command = (event.ctrlKey || event.metaKey) && { s: save, z: undo }[keyName(event)];
  const step = !event.altKey && !event.target.matches("input") && { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (command) command();
  else if (step) goTo(frame + step * (event.shiftKey ? 10 : 1));
  else if (event.key === "Escape") cancel();
  else return;
  event.preventDefault();
}

function cancel() {
  complain("");
  for (const { panel } of views) {
    panel.release();
    panel.draw(false);
  }
}

function listen() {
  byId("scrubber").oninput = byId("frame").onchange = (event) => goTo(event.target.valueAsNumber);
  byId("previous").onclick = () => goTo(frame - 1);
  byId("next").onclick = () => goTo(frame + 1);
  byId("undo").onclick = undo;
  byId("save").onclick = save;
  byId("keep-theirs").onclick = () => settleClashes(false);
  byId("keep-mine").onclick = () => settleClashes(true);
  byId("brightness").oninput = () => byId("views").style.setProperty("--brightness", byId("brightness").value);
  byId("brightness").oninput();
  addEventListener("keydown", press);
  addEventListener("beforeunload", (event) => describeUnsaved() && event.preventDefault());
  addEventListener("focus", refresh);
}

async function start() {
  const description = await (await request("session")).json();
  edits = new Edits(description.drawn, JSON.stringify([description.file, description.footage]));
  await accept(description);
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
