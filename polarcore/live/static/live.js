// Each request waits for the one before it, so a slow browser shows fewer pictures and never old ones.
const PICTURE_MS = 150;
const STATE_MS = 300;
const element = (id) => document.getElementById(id);

async function repeat(step, milliseconds) {
  for (;;) {
    const due = new Promise((resolve) => setTimeout(resolve, milliseconds));
    try {
      if (!document.hidden) await step();
    } catch {
      document.body.classList.add("ended");
      say({ text: "polarcore live has ended. When it is started again, it prints a new address.", tone: "bad" });
      element("recording").hidden = true;
    }
    await due;
  }
}

function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function say({ text, tone }) {
  write(element("next"), text);
  element("next").className = `notice ${tone}`;
}

async function showPicture() {
  const response = await fetch(`picture?close=${element("close").checked}`);
  if (response.status !== 200) return;
  const picture = await createImageBitmap(await response.blob());
  const canvas = element("picture");
  if (canvas.height !== picture.height) canvas.height = picture.height;
  canvas.getContext("bitmaprenderer").transferFromImageBitmap(picture);
}

async function showState() {
  const state = await (await fetch("state")).json();
  document.body.classList.remove("ended");
  say(state.next);
  write(element("summary"), state.summary);
  element("recording").hidden = !state.recording;
  write(element("recording"), `Recording to ${state.recording}`);
  const dials = element("dials");
  state.dials.forEach((dial, number) => {
    const node = dials.children[number] ?? dials.appendChild(element("dial").content.firstChild.cloneNode(true));
    write(node.querySelector("dt"), dial.name);
    write(node.querySelector(".reading"), dial.reading);
    node.querySelector(".bar span").style.width = `${100 * Math.min(dial.share ?? 0, 1)}%`;
    node.classList.toggle("amiss", !dial.good);
  });
}

repeat(showPicture, PICTURE_MS);
repeat(showState, STATE_MS);
