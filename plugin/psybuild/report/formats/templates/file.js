"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];
const cards = all("details[id^=loop]");

// A line's number cell, and those of the lines that it came from or became.
function linked(cell) {
  const line = cell.id[0] === "L" ? cell.id.slice(1) : cell.dataset.from;
  return line ? all(`#L${line}, [data-from="${line}"]`) : [cell];
}

function mark(name, cells) {
  for (const cell of all(`.${name}`)) cell.classList.remove(name);
  for (const cell of cells) cell.classList.add(name);
}

function numberCell(event) {
  const cell = event.target.closest("tbody tr:not(.card) > *");
  const number = cell?.tagName === "TD" ? cell.previousElementSibling : cell;
  return number?.id ? number : null;
}

function follow() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.tagName === "DETAILS") target.open = true;
  if (target?.tagName === "TH") mark("chosen", linked(target));
}

function step(by) {
  const at = cards.findIndex((card) => `#${card.id}` === location.hash);
  if (cards.length) location.replace(`#${cards.at(at < 0 ? Math.min(by, 0) : (at + by) % cards.length).id}`);
}

document.onmouseover = (event) => mark("linked", numberCell(event) ? linked(numberCell(event)) : []);
document.onclick = (event) => {
  const cell = numberCell(event);
  if (!cell || String(getSelection())) return;
  const cells = linked(cell);
  mark("chosen", cells);
  history.replaceState(null, "", `#${cell.id}`);
  cells.find((other) => other.id[0] !== cell.id[0])?.scrollIntoView({ block: "nearest" });
};
document.onkeydown = (event) => {
  const by = { n: 1, p: -1 }[event.key];
  if (by && !event.ctrlKey && !event.metaKey) step(by);
};
if (cards.length) {
  document.getElementById("next").onclick = () => step(1);
  document.getElementById("previous").onclick = () => step(-1);
  document.getElementById("expand").onclick = ({ target }) => {
    target.ariaPressed = target.ariaPressed !== "true";
    for (const card of cards) card.open = target.ariaPressed === "true";
  };
}
window.onhashchange = follow;
follow();
