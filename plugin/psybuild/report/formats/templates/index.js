"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const search = document.getElementById("search");
const more = document.getElementById("more");
const PAGE = 500; // rows laid out at once: a whole model has tens of thousands
const order = new Intl.Collator("en", { numeric: true }).compare;
let table = document.getElementById("loops");
let limit = PAGE;

// Filters of one chart widen the selection; those of different charts narrow it.
function show() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const groups = {};
  for (const { dataset } of table.id === "loops" ? all("[data-filter][aria-pressed=true]") : []) {
    (groups[dataset.filter[0]] ??= []).push(dataset.filter);
  }
  let matches = 0;
  const rows = [...table.tBodies[0].rows];
  for (const row of rows) {
    const is = (row.dataset.is ?? "").split(" ");
    const text = (row.searched ??= row.textContent.toLowerCase());
    const wanted = Object.values(groups).every((group) => group.some((each) => is.includes(each)));
    row.hidden = !(wanted && words.every((word) => text.includes(word)) && ++matches <= limit);
  }
  more.hidden = matches <= limit;
  document.getElementById("count").value = `${matches} of ${rows.length}`;
}

function openTab(name) {
  for (const tab of all("[data-tab]")) {
    tab.ariaPressed = tab.dataset.tab === name;
    document.getElementById(tab.dataset.tab).hidden = tab.dataset.tab !== name;
  }
  table = document.getElementById(name);
  limit = PAGE;
  show();
}

function sortBy(heading) {
  const first = "number" in heading.dataset ? "descending" : "ascending";
  const direction = heading.ariaSort ? { ascending: "descending", descending: "ascending" }[heading.ariaSort] : first;
  for (const other of all("th", table)) other.ariaSort = other === heading ? direction : null;
  const keyed = [...table.tBodies[0].rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return [cell.dataset.key ?? cell.textContent.trim(), row];
  });
  keyed.sort(([a], [b]) => (direction === "ascending" ? order(a, b) : order(b, a)));
  table.tBodies[0].replaceChildren();
  for (const [, row] of keyed) table.tBodies[0].append(row);
  show();
}

for (const button of all("[data-filter]")) {
  button.onclick = () => {
    button.ariaPressed = button.ariaPressed !== "true";
    openTab("loops");
  };
}
for (const tab of all("[data-tab]")) tab.onclick = () => openTab(tab.dataset.tab);
for (const heading of all(".list th")) heading.onclick = () => sortBy(heading);
more.onclick = () => {
  limit += PAGE;
  show();
};
search.oninput = show;
show();
