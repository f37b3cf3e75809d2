// Sorting and grouping of the sessions' table.
const body = document.querySelector("#sessions tbody");
const headings = [...document.querySelectorAll("#sessions thead th")];
const tags = JSON.parse(document.getElementById("tags").textContent);
const groupBy = document.getElementById("group");
const rows = [...body.rows];

function sortBy(heading) {
  const numeric = heading.classList.contains("number") || heading === headings[1];
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric || heading === headings.at(-1);
  headings.forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  // In a row with no results, one error stands in for the columns between the verdict and the date.
  const cell = (row) => (heading === headings.at(-1) ? row.lastElementChild : row.querySelectorAll("td:not(.processed)")[heading.cellIndex]);
  const value = (row) => cell(row)?.dataset.value ?? "";
  const compare = (a, b) => (numeric ? a - b : a.localeCompare(b, undefined, { numeric: true }));
  // Rows with nothing to sort by go last, whichever the direction.
  rows.sort((a, b) => !value(a) - !value(b) || (descending ? -1 : 1) * compare(value(a), value(b)));
  draw();
}

function groupHeading(title, members) {
  const row = Object.assign(document.createElement("tr"), { className: "group" });
  const flicker = members.map((member) => member.cells[3].dataset.value).filter(Boolean).map(Number);
  const mean = flicker.length ? `, mean flicker ${(flicker.reduce((a, b) => a + b) / flicker.length).toFixed(1)}` : "";
  const textContent = `${title} (${members.length} session${members.length > 1 ? "s" : ""}${mean})`;
  row.append(Object.assign(document.createElement("th"), { colSpan: headings.length + 1, textContent }));
  return row;
}

function draw() {
  if (!groupBy?.value) return body.replaceChildren(...rows);
  const tag = tags[groupBy.value];
  const groups = Map.groupBy(rows, (row) => new Map(Object.entries(JSON.parse(row.dataset.tags))).get(tag) ?? "not set");
  body.replaceChildren(...[...groups].flatMap(([value, members]) => [groupHeading(`${tag}: ${value}`, members), ...members]));
}

/** When this page was last opened, other than in this tab; a day ago if that is not known. */
function lastVisit() {
  const [key, dayAgo] = [`polarcore visit ${location.pathname}`, Date.now() - 86_400_000];
  try {
    sessionStorage[key] ??= localStorage[key] ?? dayAgo;
    localStorage[key] = Date.now();
    return Number(sessionStorage[key]);
  } catch {
    return dayAgo; // A browser may forbid storage.
  }
}

const since = lastVisit();
for (const time of document.querySelectorAll("time")) time.nextElementSibling.hidden = Date.parse(time.dateTime) <= since;
headings.forEach((heading) => heading.addEventListener("click", () => sortBy(heading)));
groupBy?.addEventListener("change", draw);
draw();
