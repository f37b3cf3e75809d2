// The unsaved edits. Each remembers what the file held when it began, so that a save cannot erase unseen work.

export const placeOf = ({ view, frame }) => `${view}:${frame}`;
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

export class Edits {
  /** By place. Null lenses remove a correction. */
  #edits = new Map();
  #history = [];

  /** The tab keeps the edits under `storageKey`, through a reload or a restart of the server. */
  constructor(drawn, storageKey) {
    Object.assign(this, { drawn, storageKey });
    try {
      this.#edits = new Map(JSON.parse(sessionStorage.getItem(storageKey)));
    } catch {} // A browser may forbid storage.
  }

  get all() {
    return [...this.#edits.values()];
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  /** The edits whose frames have been changed in the file meanwhile. */
  get clashes() {
    return this.all.filter((edit) => !same(edit.replaces, this.#inFile(edit)?.lenses ?? null));
  }

  /** Every outlined frame, as it will be once the edits are saved. */
  get outlined() {
    const all = new Map(this.drawn.map((entry) => [placeOf(entry), entry]));
    for (const [place, edit] of this.#edits) {
      if (edit.lenses) all.set(place, { ...edit, removable: true, unsaved: true });
      else all.delete(place);
    }
    return all;
  }

  add(entry) {
    const [place, saved] = [placeOf(entry), this.#inFile(entry)];
    const edit = { ...(this.#edits.get(place) ?? { replaces: saved?.lenses ?? null }), ...entry };
    const others = this.all.filter((other) => placeOf(other) !== place);
    this.#step(entry.lenses || saved?.removable ? [...others, edit] : others);
  }

  settleClashes({ keepMine }) {
    const { clashes } = this;
    const kept = keepMine ? clashes.map((edit) => this.#rebased(edit)) : [];
    this.#step([...this.all.filter((edit) => !clashes.includes(edit)), ...kept]);
  }

  undo() {
    if (this.canUndo) this.#set(this.#history.pop());
  }

  /** `sent` are now in `drawn`. What was edited during the save builds on them. */
  markSaved(sent) {
    const places = new Set(sent.map(placeOf));
    const later = this.all.filter((edit) => !sent.includes(edit));
    this.#set(later.map((edit) => (places.has(placeOf(edit)) ? this.#rebased(edit) : edit)));
    this.#history = [];
  }

  #inFile(entry) {
    return this.drawn.find((drawn) => placeOf(drawn) === placeOf(entry));
  }

  #rebased(edit) {
    return { ...edit, replaces: this.#inFile(edit)?.lenses ?? null };
  }

  #step(edits) {
    this.#history.push(this.all);
    this.#set(edits);
  }

  #set(edits) {
    this.#edits = new Map(edits.map((edit) => [placeOf(edit), edit]));
    try {
      sessionStorage.setItem(this.storageKey, JSON.stringify([...this.#edits]));
    } catch {}
  }
}
