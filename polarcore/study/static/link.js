// Talking to the server. Requests wait out a lost connection, and an unsent answer outlives a reload.

const base = location.pathname.replace(/\/$/, "");
const RETRY_MS = 1000;
const trouble = document.getElementById("trouble");

class Refused extends Error {}

function warn(text) {
  trouble.textContent = text;
  trouble.hidden = !text;
}

async function attempt(path, body, read) {
  const headers = { "Content-Type": "application/json" };
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : {};
  const response = await fetch(`${base}/${path}`, options);
  if (response.ok) return response[read]();
  if (response.status >= 500) throw new Error();
  const { detail } = await response.json().catch(() => ({}));
  throw new Refused(typeof detail === "string" ? detail : "This link or its video is no longer available.");
}

export async function request(path, body, read = "json") {
  for (;;) {
    try {
      const result = await attempt(path, body, read);
      warn("");
      return result;
    } catch (error) {
      if (error instanceof Refused) throw error;
      warn("Waiting for the connection. Nothing is lost; please keep this page open.");
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
  }
}

// A browser may forbid storage; the answer is then kept only while the page stays open.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

/** The next step. Its `discarded` says why, if the server would not take the answer. */
export async function sendAnswer(answer) {
  withStorage((storage) => storage.setItem(base, JSON.stringify(answer)));
  const step = await request("answer", answer).catch(async ({ message }) => ({
    ...(await request("step")),
    discarded: message,
  }));
  withStorage((storage) => storage.removeItem(base));
  return step;
}

export function resume() {
  const unsent = withStorage((storage) => JSON.parse(storage.getItem(base)));
  return unsent ? sendAnswer(unsent) : request("step");
}
