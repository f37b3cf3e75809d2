// Ties the player, the plots and the page's controls together.
async function unpackAll(packed, unpackOne) {
  const entries = Object.entries(packed).map(async ([name, value]) => [name, await unpackOne(value)]);
  return Object.fromEntries(await Promise.all(entries));
}

const data = JSON.parse(byId("data").textContent);
const time = await unpackSteps(data.time);
const views = await Promise.all(data.views.map(async ({ size, ...rest }) => ({ size, ...(await unpackAll(rest, unpackSteps)) })));
for (const result of data.results) result.traces = await unpackAll(result.traces, unpackTrace);

const player = new Player(time, views, data.snap);
const plots = new Plots(time, data.panels, data.results);
const on = (id, event, action) => byId(id).addEventListener(event, action);

function goTo(frame) {
  player.pause();
  player.seek(Math.round(frame) || 0);
}

function showEvent({ frame, eye }) {
  byId("eye").value = eye;
  goTo(Number(frame));
  plots.zoomAround(player.frame, 10 * plots.narrowest);
  byId("timeline").scrollIntoView();
}

const toggle = () => (player.playing ? player.pause() : player.play());
const pin = () => byId("player").classList.toggle("pinned", byId("player").offsetHeight < 0.55 * innerHeight);

player.onframe = (frame) => plots.follow(frame);
plots.onpick = goTo;
on("play", "click", toggle);
on("back", "click", () => goTo(player.frame - 1));
on("forward", "click", () => goTo(player.frame + 1));
on("frame", "change", ({ target }) => goTo(target.valueAsNumber));
on("scrub", "input", ({ target }) => goTo(target.valueAsNumber));
on("view", "change", ({ target }) => player.setView(Number(target.value)));
on("eye", "change", () => plots.draw());
on("measured", "change", () => plots.draw());
on("zoom-in", "click", () => plots.zoomAround(player.frame, (plots.range[1] - plots.range[0]) / 4));
on("zoom-out", "click", () => plots.zoom(...plots.whole));
on("spectrum-trace", "change", () => drawSpectrum(data.results));
for (const button of document.querySelectorAll("[data-frame]")) button.onclick = () => showEvent(button.dataset);
addEventListener("resize", pin);
addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.altKey || event.ctrlKey || event.metaKey) return;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step) goTo(player.frame + step * (event.shiftKey ? 10 : 1));
  else if (event.key === " " && event.target === document.body) toggle();
  else return;
  event.preventDefault();
});

byId("eye").value = data.opening.eye;
player.setView(Number(byId("view").value));
goTo(Number(new URLSearchParams(location.hash.slice(1)).get("frame") ?? data.opening.frame));
pin();
await plots.start();
await drawSpectrum(data.results);
document.body.dataset.ready = "";
