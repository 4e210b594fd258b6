// A file's page: linking lines to what they became, and stepping between cards.
const HEADER = 90; // pixels that the headings cover
let current = null; // the card or line that was last gone to

// A line's number cell, and those of the lines that it came from or became.
function linked(cell) {
  const line = cell.id[0] === "L" ? cell.id.slice(1) : cell.dataset.from;
  return line ? all(`#L${line}, [data-from="${line}"]`) : [cell];
}

function mark(name, elements) {
  for (const each of all(`.${name}`)) each.classList.remove(name);
  for (const each of elements) each.classList.add(name);
}

function numberCell(event) {
  const cell = event.target.closest("tbody tr:not(.card) > *");
  const number = cell?.tagName === "TD" ? cell.previousElementSibling : cell;
  return number?.id ? number : null;
}

function choose(target) {
  current = target;
  // All the lines of a PSy layer's routine come from one invoke, so there only the line itself is marked.
  mark("chosen", target.tagName === "TH" && target.id[0] !== "P" ? linked(target) : [target]);
  history.replaceState(null, "", `#${target.id}`);
}

function goTo(target) {
  if (target.tagName === "DETAILS") target.open = true;
  choose(target);
  target.scrollIntoView();
}

// A loop's address ends with a digest of its body, and before that one of its bounds and of the arrays that it writes.
function edited(id) {
  if (!id.startsWith("loop-")) return null;
  const alike = all("details.loop").filter((card) => card.id.startsWith(id.replace(/[^-]*$/, "")));
  return alike.length === 1 ? alike[0] : null;
}

function follow() {
  const id = location.hash.slice(1);
  const target = document.getElementById(id) ?? edited(id);
  document.getElementById("missing").hidden = !id || Boolean(target);
  if (target) goTo(target);
}

// From the card or line that was last chosen while that is in sight, and otherwise from the top of the window.
function step(selector, by) {
  const box = current?.getBoundingClientRect();
  const from = box && box.bottom > HEADER && box.top < innerHeight ? box.top : HEADER;
  const cards = by > 0 ? all(selector) : all(selector).reverse();
  const target = cards.find((card) => (card.getBoundingClientRect().top - from) * by > 1) ?? cards[0];
  if (target) goTo(target);
}

whenUnpacked(() => {
  for (const cell of all(".code th[id] + td")) {
    colour(cell, cell.closest("table").dataset.fixed.includes(cell.previousElementSibling.id[0]));
  }
  document.onmouseover = (event) => mark("linked", numberCell(event) ? linked(numberCell(event)) : []);
  document.onclick = (event) => {
    if (event.target.closest("a") || String(getSelection())) return;
    const [card, cell] = [event.target.closest("details[id]"), numberCell(event)];
    if (card ?? cell) choose(card ?? cell);
    if (cell) linked(cell).find((other) => other.id[0] !== cell.id[0])?.scrollIntoView({ block: "nearest" });
  };
  document.onkeydown = (event) => {
    const move = { n: [".stop", 1], p: [".stop", -1], j: [".loop", 1], k: [".loop", -1] }[event.key];
    if (move && !event.ctrlKey && !event.metaKey && !event.altKey) step(...move);
  };
  for (const button of all("[data-step]")) {
    button.disabled = !document.querySelector(".stop");
    button.onclick = () => step(".stop", Number(button.dataset.step));
  }
  document.getElementById("expand").onclick = ({ target }) => {
    const isOn = target.getAttribute("aria-pressed") !== "true";
    target.setAttribute("aria-pressed", isOn);
    for (const card of all("details[id]")) card.open = isOn;
  };
  try {
    document.getElementById("back").hash = sessionStorage.getItem("psybuild-view") ?? "";
  } catch {} // storage may be forbidden
  window.onhashchange = follow;
  follow();
});
