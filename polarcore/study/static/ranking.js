// The participant's way through the study. The server says which step is next; each step ends with the one after.

import { keyName } from "./keys.js";
import { request, resume, sendAnswer } from "./link.js";
import * as trial from "./trial.js";

const $ = (id) => document.getElementById(id);
const DOUBLE_PRESS_MS = 500;
const PATIENCE_MS = 400;
const READY = {
  plain: ["Ready?", "", ""],
  "2d": ["Ordinary videos, no glasses", "If you are wearing the red and cyan glasses, take them off now.", "Glasses off"],
  "3d": ["3D videos, with the glasses", "Wear the red and cyan glasses for these, red over your left eye.", "Glasses on"],
};
const SEEN = {
  near: "Right. Once more, to be sure.",
  far: "That square lies behind. Are the glasses the wrong way round? Red goes over your left eye.",
  neither: "Not that one. Switch off any night mode or colour filter, and give your eyes a moment.",
};
let keys = {};
let announced = "";

function show(id, shortcuts = {}, wear = "") {
  keys = shortcuts;
  Object.assign($("wear"), { textContent: wear, hidden: !wear });
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
  $(id).querySelector("h1").focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** Which button is pressed. They wake after a moment, so that a double press on the screen before cannot reach them. */
async function pressed(...buttons) {
  buttons.forEach((button) => (button.disabled = true));
  await new Promise((wake) => setTimeout(wake, DOUBLE_PRESS_MS));
  return new Promise((resolve) => {
    buttons.forEach((button, index) => Object.assign(button, { disabled: false, onclick: () => resolve(index) }));
  });
}

/** Wait for the server, and say so if it is slow. */
function awaiting(promise) {
  const timer = setTimeout(() => show("loading"), PATIENCE_MS);
  return promise.finally(() => clearTimeout(timer));
}

function pause(title, text) {
  $("ready-title").textContent = title;
  $("ready-text").textContent = text;
  show("ready", { enter: $("begin") });
  return pressed($("begin"));
}

async function consent(step) {
  $("instructions").textContent = step.instructions;
  $("consent-text").textContent = step.consent;
  show("consent");
  await pressed($("agree"));
  return awaiting(request("consent", {}));
}

async function glasses(step) {
  const buttons = [$("no-square"), ...$("cells").children];
  const picture = await awaiting(request("glasses.png", null, "blob"));
  URL.revokeObjectURL($("dots").src);
  $("dots").src = URL.createObjectURL(picture);
  $("seen").textContent = SEEN[step.seen] ?? "";
  show("glasses", { ...buttons });
  const cell = await pressed(...buttons);
  return awaiting(request("glasses", { tries: step.tries, cell }));
}

async function watchAndRank(step) {
  const [title, text, wear] = READY[step.uses_glasses ? step.mode : "plain"];
  // Pause on arrival, after the practice, and whenever the glasses go on or off.
  const part = `${step.mode} ${step.number > 0}`;
  if (part !== announced) {
    await pause(title, `${text} ${step.number ? "These answers count." : "The first is just for practice."}`);
  }
  announced = part;
  await awaiting(trial.load(step));
  show("trial", trial.keys, wear);
  return awaiting(sendAnswer(await trial.rank(step)));
}

async function run() {
  const steps = { consent, glasses, trial: watchAndRank };
  for (let step = await resume(); ; step = await steps[step.kind](step)) {
    $("count").textContent = `${step.done} of ${step.total} ranked`;
    $("progress").value = step.done / step.total;
    if (step.discarded) await pause("That answer was not saved", step.discarded);
    if (step.kind === "finished") return show("finished");
  }
}

document.addEventListener("keydown", (event) => {
  const button = keys[keyName(event)];
  const ownsEnter = event.key === "Enter" && event.target.matches("button:enabled");
  if (!button || ownsEnter || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  button.click();
});

run().catch(async (error) => {
  $("failure").textContent = error.message;
  show("failed");
  await pressed($("retry"));
  location.reload();
});
