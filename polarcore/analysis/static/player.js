// The player. One view's videos share their timing, so one table turns a frame into a time for all of them.
class Player {
  constructor(time, views, snap) {
    Object.assign(this, { time, views, snap, frame: 0, playing: false, onframe: () => {} });
    this.tiles = [...document.querySelectorAll(".tiles figure")];
    this.videos = this.tiles.map((tile) => tile.querySelector("video"));
    for (const video of this.videos) {
      video.addEventListener("loadedmetadata", () => this.seek(this.frame));
      video.addEventListener("error", () => video.parentNode.classList.add("missing"));
    }
  }

  get loaded() {
    return this.videos.filter((video) => video.readyState > 0);
  }

  setView(index) {
    this.pause();
    this.view = this.views[index];
    this.videos.forEach((video, tile) => {
      video.parentNode.classList.remove("missing");
      video.parentNode.style.aspectRatio = this.view.size.join("/");
      video.src = this.tiles[tile].dataset[index ? "right" : "left"];
    });
  }

  seek(frame) {
    this.show(clamp(frame, 0, this.time.length - 1));
    const shown = this.view.shown[this.frame];
    const [start, next = start + 0.01] = this.view.times.subarray(shown, shown + 2);
    // A frame's very start may round to the frame before.
    for (const video of this.loaded) video.currentTime = (start + next) / 2;
  }

  show(frame) {
    this.frame = frame;
    const shown = this.view.shown[frame];
    const [width] = this.view.size;
    for (const video of this.loaded) {
      const isCut = "source" in video.closest("figure").dataset;
      const [x, y] = [this.view.x[shown], this.view.y[shown]].map((at) => (isCut ? at % this.snap : at));
      video.style.width = `${(100 * video.videoWidth) / width}%`;
      video.style.transform = `translate(${(-100 * x) / video.videoWidth}%, ${(-100 * y) / video.videoHeight}%)`;
    }
    byId("frame").value = byId("scrub").value = frame;
    byId("clock").value = `${this.time[frame].toFixed(2)} s`;
    this.onframe(frame);
  }

  play() {
    if (!this.loaded.length) return;
    if (this.view.shown[this.frame] === this.view.times.length - 1) this.seek(0);
    this.playing = true;
    byId("play").textContent = "Pause";
    // A pause that comes before playback has begun rejects the promise, which is no fault.
    for (const video of this.loaded) video.play().catch(() => {});
    this.follow();
  }

  pause() {
    if (!this.playing) return;
    this.playing = false;
    cancelAnimationFrame(this.nextTick);
    byId("play").textContent = "Play";
    for (const video of this.videos) video.pause();
    this.seek(this.frame);
  }

  follow() {
    const [leader, ...others] = this.loaded;
    const speed = (leader.playbackRate = Number(byId("speed").value));
    for (const video of others) {
      // Catching up by speed is smooth, where a seek would stall to decode from the last keyframe.
      const lag = leader.currentTime - video.currentTime;
      video.playbackRate = speed * (Math.abs(lag) < 0.015 ? 1 : lag > 0 ? 1.25 : 0.8);
    }
    this.show(lastUpTo(this.view.shown, lastUpTo(this.view.times, leader.currentTime)));
    if (leader.ended) this.pause();
    else this.nextTick = requestAnimationFrame(() => this.follow());
  }
}
