// The player. One view's videos share their timing, so one table turns a frame into a time for all of them.
const LOADING = "Loading…";
const UNPLAYABLE = "This video is missing, or the browser cannot play it.";
const NO_FRAME = "This camera has no picture of this frame.";

/** One video. It shows the right picture, or says why it cannot. */
class Tile {
  constructor(figure, onready) {
    Object.assign(this, { figure, video: figure.querySelector("video"), lack: LOADING, copies: new Map() });
    this.video.onloadedmetadata = () => {
      const { seekable } = this.video;
      if ((!seekable.length || !seekable.end(0)) && this.video.src.startsWith("http")) return this.fetchWhole();
      this.lack = "";
      onready();
    };
    this.video.onerror = () => this.cover((this.lack = UNPLAYABLE));
  }

  open(view, size) {
    const { label, left, right } = this.figure.dataset;
    const clips = [...document.querySelectorAll(`script[data-view="${view}"]`)];
    const bundled = clips.find((clip) => clip.dataset.label === label);
    if (bundled && !this.copies.has(view)) {
      this.copies.set(view, URL.createObjectURL(new Blob([fromBase64(bundled.textContent)], { type: bundled.type })));
    }
    this.view = view;
    this.video.parentNode.style.aspectRatio = size.join("/");
    this.video.src = this.copies.get(view) ?? (view ? right : left);
    this.cover((this.lack = LOADING));
  }

  /** A server that cannot send a part of a file allows no seeking, but a copy in the browser does. */
  async fetchWhole() {
    const { view } = this;
    const file = await fetch(this.video.src).then((response) => response.blob()).catch(() => new Blob());
    this.copies.set(view, URL.createObjectURL(file));
    if (view === this.view) this.video.src = this.copies.get(view);
  }

  cover(reason) {
    if (reason) this.video.parentNode.dataset.lack = reason;
    else delete this.video.parentNode.dataset.lack;
  }

  /** Put the box whose corner in the frame is (x, y) in the window. */
  crop(corner, width, snap) {
    const [x, y] = corner.map((at) => ("cut" in this.figure.dataset ? at % snap : at));
    const { style, videoWidth, videoHeight } = this.video;
    style.width = `${(100 * videoWidth) / width}%`;
    style.transform = `translate(${(-100 * x) / videoWidth}%, ${(-100 * y) / videoHeight}%)`;
  }
}

class Player {
  constructor(time, views, snap) {
    Object.assign(this, { time, views, snap, frame: 0, playing: false, onframe: () => {} });
    this.tiles = [...document.querySelectorAll(".tiles figure")].map((figure) => new Tile(figure, () => this.join()));
  }

  get loaded() {
    return this.tiles.filter((tile) => !tile.lack).map((tile) => tile.video);
  }

  /** The number in this view's videos of the present frame, or of the nearest before it. */
  get picture() {
    return lastUpTo(this.view.frames, this.frame);
  }

  setView(index) {
    this.pause();
    this.view = this.views[index];
    for (const tile of this.tiles) tile.open(index, this.view.size);
  }

  /** Bring a video that has just loaded into step. */
  join() {
    this.seek(this.frame);
    if (this.playing) this.start();
  }

  seek(frame) {
    this.show(clamp(frame, 0, this.time.length - 1));
    const [start, next = start + 0.01] = this.view.times.subarray(this.picture, this.picture + 2);
    // A frame's very start may round to the frame before.
    for (const video of this.loaded) video.currentTime = (start + next) / 2;
  }

  show(frame) {
    this.frame = frame;
    const { picture, view } = this;
    for (const tile of this.tiles) {
      tile.cover(tile.lack || (view.frames[picture] === frame ? "" : NO_FRAME));
      if (!tile.lack) tile.crop([view.x[picture], view.y[picture]], view.size[0], this.snap);
    }
    byId("frame").value = byId("scrub").value = frame;
    byId("clock").value = `${this.time[frame].toFixed(2)} s`;
    this.onframe(frame);
  }

  play() {
    if (!this.loaded.length) return;
    if (this.picture === this.view.times.length - 1) this.seek(0);
    this.playing = true;
    byId("play").textContent = "Pause";
    this.start();
    this.follow();
  }

  start() {
    // A pause that comes before playback has begun rejects the promise, which is no fault.
    for (const video of this.loaded) video.play().catch(() => {});
  }

  pause() {
    if (!this.playing) return;
    this.playing = false;
    cancelAnimationFrame(this.nextTick);
    byId("play").textContent = "Play";
    for (const { video } of this.tiles) video.pause();
    this.seek(this.frame);
  }

  follow() {
    const [leader, ...others] = this.loaded;
    if (!leader) return this.pause();
    const speed = (leader.playbackRate = Number(byId("speed").value));
    for (const video of others) {
      // Catching up by speed is smooth, where a seek would stall to decode from the last keyframe.
      const lag = leader.currentTime - video.currentTime;
      video.playbackRate = speed * (Math.abs(lag) < 0.015 ? 1 : lag > 0 ? 1.25 : 0.8);
    }
    this.show(this.view.frames[lastUpTo(this.view.times, leader.currentTime)]);
    if (leader.ended) this.pause();
    else this.nextTick = requestAnimationFrame(() => this.follow());
  }
}
