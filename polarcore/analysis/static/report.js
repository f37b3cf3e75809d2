// Ties the player, the plots and the page's controls together.
const ADDRESS_MS = 350;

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

const frameIn = (address) => new URLSearchParams(new URL(address).hash.slice(1)).get("frame");

// Browsers limit how often the address may change, so it is written at most a few times a second.
let addressTimer = null;
function followInAddress() {
  addressTimer ??= setTimeout(() => {
    addressTimer = null;
    history.replaceState(null, "", `#frame=${player.frame}`);
  }, ADDRESS_MS);
}

// Space and the arrows are the player's, unless someone has tabbed to a control or is typing a number.
let tabbed = false;
function press(event) {
  const { key, target } = event;
  tabbed ||= key === "Tab";
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  const typing = target.id === "frame" && target.valueAsNumber !== player.frame;
  const owned = tabbed && target.matches(step ? "input, select" : "input, select, button, summary");
  if (!(step || key === " ") || typing || owned || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (!tabbed) target.blur();
  if (step) goTo(player.frame + step * (event.shiftKey ? 10 : 1));
  else toggle();
}

player.onframe = (frame) => {
  plots.follow(frame);
  followInAddress();
};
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
addEventListener("hashchange", ({ newURL }) => frameIn(newURL) && goTo(Number(frameIn(newURL))));
addEventListener("pointerdown", () => (tabbed = false), true);
addEventListener("keydown", press);

byId("eye").value = data.opening.eye;
player.setView(Number(byId("view").value));
goTo(Number(frameIn(location) ?? data.opening.frame));
pin();
await plots.start();
await drawSpectrum(data.results);
document.body.dataset.ready = "";
