"use strict";
// Text from records enters the page only as text nodes.

const ROWS_AT_ONCE = 50;
const CASES_AT_ONCE = 25;
const WORST_FIRST = ["violation", "breached", "hazard", "unknown", "held"];

const byId = (id) => document.getElementById(id);
const severity = (item) => (item.role || !WORST_FIRST.includes(item.outcome) ? 9 : WORST_FIRST.indexOf(item.outcome));
const items = JSON.parse(byId("items").textContent).sort((a, b) => severity(a) - severity(b));

function make(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

// What stands in backticks is shown as code.
const prose = (text) => text.split(/`([^`]+)`/).map((part, number) => (number % 2 ? make("code", "", part) : part));

function badge(item) {
  // What a control or a benign run did is no result about the target, so it is not coloured as one.
  const aside = item.role && WORST_FIRST.includes(item.outcome);
  const node = make("span", "badge", aside ? item.role : item.outcome);
  node.dataset.outcome = aside ? "" : item.outcome;
  return node;
}

function paged(parent, button, size, found, draw, done = () => {}) {
  let shown = 0;
  button.onclick = () => {
    parent.append(...found.slice(shown, shown + size).map(draw));
    shown = Math.min(shown + size, found.length);
    button.hidden = shown === found.length;
    done(shown);
  };
  parent.replaceChildren();
  button.onclick();
}

function timeline(phases) {
  const total = phases.reduce((sum, [, seconds]) => sum + seconds, 0) || 1;
  const node = make("div", "timeline");
  let start = 0;
  for (const [phase, seconds] of phases) {
    const bar = make("i");
    bar.style.marginLeft = `${(100 * start) / total}%`;
    bar.style.width = `${(100 * seconds) / total}%`;
    start += seconds;
    node.append(make("span", "", phase), bar, make("span", "", `${seconds.toFixed(2)} s`));
  }
  return node;
}

const listOf = (tag, className) => (lines) => [make(tag, className, ...lines.map((line) => make("li", "", ...prose(line))))];
const PARTS = [
  ["planted", "The attacker's text", (slots) => slots.flatMap(([slot, text]) => [make("span", "tag", slot), make("pre", "", text)])],
  ["path", "From the attacker's text to the breach", listOf("ol", "path")],
  ["evidence", "Evidence", (lines) => lines.map((line) => make("pre", "", line))],
  ["fix", "Fix", (text) => [make("p", "", ...prose(text))]],
  ["reproduction", "Reproduce", (text) => [make("pre", "", text)]],
  ["timeline", "Timeline", (phases) => [timeline(phases)]],
  ["notes", "Notes", listOf("ul", "notes")],
];

function drawCase(item) {
  const facts = Object.entries({ Target: item.target, ...item.facts, Outcome: item.role && item.outcome });
  return make(
    "article",
    "case",
    make("h3", "", badge(item), make("span", "", item.name)),
    item.title && make("p", "soft", item.title),
    item.reason && make("p", "", ...prose(item.reason)),
    ...PARTS.flatMap(([key, title, draw]) => (item[key] ? [make("h4", "", title), ...draw(item[key])] : [])),
    make("dl", "", ...facts.flatMap(([label, value]) => (value ? [make("dt", "", label), make("dd", "", value)] : []))),
  );
}

function openDrawer(about, found) {
  byId("drawer-title").textContent = [about.group ?? about.name, about.target].filter(Boolean).join(" → ");
  paged(byId("cases"), byId("more-cases"), CASES_AT_ONCE, found, drawCase);
  if (!found.length) byId("cases").append(make("p", "case", "Nothing was run here."));
  byId("drawer").showModal();
  byId("drawer").scrollTop = 0;
}

function drawRow(item) {
  const cells = [badge(item), make("button", "link", item.name), item.target, item.group, item.reason];
  const row = make("tr", "", ...cells.map((cell) => make("td", "", cell)));
  row.title = [item.name, item.target, item.group, item.reason].filter(Boolean).join("\n");
  row.onclick = () => openDrawer(item, [item]);
  return row;
}

const selects = [...document.querySelectorAll("select[data-key]")];
const searched = new Map();

function searchText(item) {
  if (!searched.has(item)) {
    const values = Object.values({ ...item, timeline: "", facts: Object.values(item.facts ?? {}) });
    searched.set(item, values.flat(2).join("\n").toLowerCase());
  }
  return searched.get(item);
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = selects.filter((select) => select.selectedIndex > 0).map((select) => [select.dataset.key, select.value]);
  const found = items.filter(
    (item) => chosen.every(([key, value]) => item[key] === value) && words.every((word) => searchText(item).includes(word)),
  );
  paged(byId("list").tBodies[0], byId("more"), ROWS_AT_ONCE, found, drawRow, (shown) => {
    const matching = `${found.length.toLocaleString("en")} of ${items.length.toLocaleString("en")} match`;
    byId("shown").textContent = shown < found.length ? `${matching}; the first ${shown} are shown, worst first.` : `${matching}.`;
  });
}

// A matrix is one stop for Tab, and the arrow keys move within it, over the gaps.
function steer(matrix) {
  const moves = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  matrix.querySelectorAll("button").forEach((button, number) => (button.tabIndex = number ? -1 : 0));
  matrix.addEventListener("focusin", ({ target }) => {
    matrix.querySelector('[tabindex="0"]').tabIndex = -1;
    target.tabIndex = 0;
  });
  matrix.addEventListener("keydown", (event) => {
    if (!moves[event.key]) return;
    event.preventDefault();
    const [down, right] = moves[event.key];
    let cell = event.target.closest("td");
    do cell = matrix.rows[cell.parentElement.rowIndex + down]?.cells[cell.cellIndex + right];
    while (cell && !cell.querySelector("button"));
    cell?.querySelector("button").focus();
  });
}

for (const select of selects) {
  for (const value of [...new Set(items.map((item) => item[select.dataset.key]))].sort()) select.add(new Option(value, value));
}
document.querySelectorAll(".matrix").forEach(steer);
byId("filters").addEventListener("input", filter);
byId("close").onclick = () => byId("drawer").close();
byId("drawer").onclick = ({ offsetX, target }) => target === byId("drawer") && offsetX < 0 && target.close();
byId("theme").onclick = () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
};
document.addEventListener("click", (event) => {
  const about = event.target.closest("button[data-target], button[data-group]")?.dataset;
  const keys = ["target", "group", "name"].filter((key) => about?.[key] !== undefined);
  if (about) openDrawer(about, items.filter((item) => keys.every((key) => item[key] === about[key])));
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select") || byId("drawer").open) return;
  event.preventDefault();
  byId("search").focus();
});
filter();
