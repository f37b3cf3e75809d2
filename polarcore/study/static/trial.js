// One trial: watch the video through, then pick the panels from best to worst.

import { request } from "./link.js";

const PLACES = ["Best", "Middle", "Worst"];
const PROMPTS = ["Pick your first choice.", "Now pick your second.", "Happy with this order?"];
const $ = (id) => document.getElementById(id);
const video = $("video");
const panels = [...$("panels").children];
let trial = null;

/** The last place needs no picking, though it may be picked. */
function ranking() {
  const rest = panels.map((button) => button.dataset.panel).filter((letter) => !trial.picks.includes(letter));
  return rest.length === 1 ? [...trial.picks, ...rest] : trial.picks;
}

function draw() {
  const [{ viewings, step }, picks] = [trial, ranking()];
  const prompt = viewings ? PROMPTS[Math.min(picks.length, 2)] : "First watch all three to the end.";
  const text = (step.number ? "" : "Practice: ") + prompt;
  if ($("prompt").textContent !== text) $("prompt").textContent = text; // or screen readers would repeat it
  for (const button of panels) {
    const letter = button.dataset.panel;
    const place = PLACES[picks.indexOf(letter)];
    button.firstChild.textContent = place ? `${letter}: ${place}` : letter;
    button.setAttribute("aria-pressed", Boolean(place));
    button.disabled = !viewings;
  }
  $("replay").disabled = false;
  $("clear").disabled = !picks.length;
  $("submit").disabled = picks.length < panels.length;
}

function pick(letter) {
  const place = trial.picks.indexOf(letter);
  // Picking a panel again takes it back, with those after it.
  if (place >= 0) trial.picks.length = place;
  else trial.picks.push(letter);
  draw();
  if (!$("submit").disabled) $("submit").focus({ preventScroll: true });
}

function play() {
  video.play().catch(() => {
    if (trial && !trial.viewings && video.paused) $("prompt").textContent = "Press Replay to start the video";
  });
}

function submit() {
  const [{ step, viewings, started, finish }, picks] = [trial, ranking()];
  trial = null;
  video.pause();
  for (const button of $("trial").querySelectorAll("button")) button.disabled = true;
  finish({
    number: step.number,
    video: step.video,
    ranking: picks.join(""),
    seconds: Math.round(performance.now() - started) / 1000,
    viewings,
    video_width: Math.round(video.clientWidth),
  });
}

// The whole file is fetched first, so that a slow network cannot make one viewing stutter.
export async function load(step) {
  const file = await request(`videos/${step.video}`, null, "blob");
  URL.revokeObjectURL(video.src);
  video.src = URL.createObjectURL(file);
}

export function rank(step) {
  return new Promise((finish, fail) => {
    trial = { step, picks: [], viewings: 0, started: performance.now(), finish };
    video.onerror = () => fail(new Error("This browser cannot play the video. Please try another one."));
    $("question").textContent = step.question;
    draw();
    if (!document.hidden) play();
  });
}

export const keys = { a: panels[0], b: panels[1], c: panels[2], r: $("replay"), backspace: $("clear"), enter: $("submit") };

for (const button of panels) {
  // The second half of a double click must not take the pick back.
  button.onclick = ({ detail, pointerType }) => (detail < 2 || pointerType === "touch") && pick(button.dataset.panel);
}
$("submit").onclick = submit;
$("clear").onclick = () => {
  trial.picks = [];
  draw();
};
$("replay").onclick = () => {
  video.currentTime = 0;
  draw();
  play();
};
video.onloadedmetadata = () => $("stage").style.setProperty("--aspect", video.videoWidth / video.videoHeight);
// It goes on repeating, since a still last frame would hide the flicker that people are to judge.
video.onended = () => {
  if (!trial) return;
  trial.viewings += 1;
  draw();
  play();
};
// A video that plays in a hidden tab has not been watched.
document.addEventListener("visibilitychange", () => {
  if (document.hidden) video.pause();
  else if (trial) play();
});
