// The participant's way through the study. The server says which step is next; each step ends with the one after.

import { Refused, base, request, resume, sendAnswer, warn } from "./link.js";
import * as trial from "./trial.js";

const $ = (id) => document.getElementById(id);
const READY = {
  "2d": ["Ordinary videos, no glasses", "If you are wearing the red and cyan glasses, take them off now."],
  "3d": ["3D videos, with the glasses", "Wear the red and cyan glasses for these, red over your left eye."],
};
const SEEN = {
  near: "Right. Once more, to be sure.",
  far: "That square lies behind. Are the glasses the wrong way round? Red goes over your left eye.",
  neither: "Not that one. Switch off any night mode or colour filter, and give your eyes a moment.",
};
let keys = {};
let announced = "";

function show(id, shortcuts = {}) {
  keys = shortcuts;
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
  $(id).querySelector("h1").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function pressed(...buttons) {
  return new Promise((resolve) => buttons.forEach((button, index) => (button.onclick = () => resolve(index))));
}

async function consent(step) {
  $("instructions").textContent = step.instructions;
  $("consent-text").textContent = step.consent;
  show("consent");
  await pressed($("agree"));
  return request("consent", {});
}

async function glasses(step) {
  const buttons = [$("no-square"), ...$("cells").children];
  $("dots").src = `${base}/glasses.png?try=${step.tries}`;
  $("seen").textContent = SEEN[step.seen] ?? "";
  show("glasses", { ...buttons });
  return request("glasses", { tries: step.tries, cell: await pressed(...buttons) });
}

// Pause on arrival, after the practice, and whenever the glasses go on or off.
async function announce(step) {
  const part = `${step.mode} ${step.number > 0}`;
  if (part === announced) return;
  announced = part;
  const [title, text] = READY[step.mode];
  $("ready-title").textContent = title;
  $("ready-text").textContent = `${text} ${step.number ? "These answers count." : "The first is just for practice."}`;
  show("ready", { enter: $("begin") });
  await pressed($("begin"));
}

async function watchAndRank(step) {
  await announce(step);
  await trial.load(step);
  show("trial", trial.keys);
  return sendAnswer(await trial.rank(step));
}

async function run() {
  const steps = { consent, glasses, trial: watchAndRank };
  for (let step = await resume(); ; step = await steps[step.kind](step)) {
    $("count").textContent = `${step.done} of ${step.total} ranked`;
    $("progress").value = step.done / step.total;
    if (step.kind === "finished") return show("finished");
  }
}

document.addEventListener("keydown", (event) => {
  const button = keys[event.key.toLowerCase()];
  const ownsEnter = event.key === "Enter" && event.target.matches("button:enabled");
  if (!button || ownsEnter || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  button.click();
});

run().catch((error) => {
  warn(error instanceof Refused ? "This step is not available. Reload the page, or tell the organiser." : error.message);
});
