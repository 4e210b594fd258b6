// The lists of the front page. The view is held in the address alone, so Back, reload and a sent link all restore it.
const PAGE = 500; // rows laid out at once: a whole model has tens of thousands
const { chips, labels, paths } = JSON.parse(document.getElementById("names").textContent);
const [search, more, lists] = ["search", "more", "lists"].map((id) => document.getElementById(id));
const order = new Intl.Collator("en", { numeric: true }).compare;
const rows = {}; // by tab, in the report's own order

function view() {
  const given = new URLSearchParams(location.hash.slice(1));
  return {
    tab: Object.hasOwn(chips, given.get("tab")) ? given.get("tab") : "loops",
    is: (given.get("is") ?? "").split(",").filter(Boolean),
    q: given.get("q") ?? "",
    sort: given.get("sort") ?? "", // a column, after "-" if it is descending
    rows: Number(given.get("rows")) || PAGE,
  };
}

function change(changes) {
  const next = { ...view(), rows: PAGE, ...changes };
  const given = Object.entries(next).filter(([, value]) => String(value) && value !== PAGE);
  history.replaceState(null, "", `#${String(new URLSearchParams(given)).replaceAll("%2C", ",")}`);
  show();
}

function describe(element) {
  const tags = element.dataset.is.split(" ");
  const path = paths[tags[0]].toLowerCase();
  const line = element.querySelector("a").textContent.match(/:\d+$/) ?? "";
  return { element, tags, path, text: `${path}${line} ${element.textContent.toLowerCase()}` };
}

function show() {
  const { tab, is, q, sort, rows: limit } = view();
  const words = q.toLowerCase().split(/\s+/).filter(Boolean);
  const hasWord = (row, word) => row.text.includes(word) || word.endsWith(`/${row.path}`);
  const found = rows[tab].filter((row) => is.every((tag) => row.tags.includes(tag)) && words.every((w) => hasWord(row, w)));
  const table = document.getElementById(tab);
  const shown = sorted(found, table, sort).slice(0, limit).map((row) => row.element);
  for (const row of shown) row.hidden = false;
  table.tBodies[0].replaceChildren(...shown);
  for (const button of all("[data-tab]")) {
    button.setAttribute("aria-pressed", button.dataset.tab === tab);
    document.getElementById(button.dataset.tab).hidden = button.dataset.tab !== tab;
  }
  if (search.value !== q) search.value = q;
  more.hidden = found.length <= limit;
  const rest = more.hidden ? "" : `, the first ${limit} shown`;
  document.getElementById("count").value = `${found.length} of ${rows[tab].length} ${tab}${rest}`;
  showChips(tab, is, found);
  try {
    sessionStorage.setItem("psybuild-view", location.hash); // for the link back from a file's page
  } catch {} // storage may be forbidden
}

function sorted(found, table, sort) {
  const descending = sort.startsWith("-");
  const heading = all("th", table).find((each) => each.dataset.sort === sort.slice(descending));
  for (const each of all("th", table)) {
    each.setAttribute("aria-sort", each !== heading ? "none" : descending ? "descending" : "ascending");
  }
  if (!heading) return found;
  const compare = "number" in heading.dataset ? (a, b) => a - b : order;
  const key = ({ element }) => element.cells[heading.cellIndex].dataset.key ?? element.cells[heading.cellIndex].textContent;
  const keyed = found.map((row) => [key(row).trim(), row]);
  return keyed.sort(([a], [b]) => (descending ? compare(b, a) : compare(a, b))).map(([, row]) => row);
}

// Each chip narrows the list, and its number is that of the rows that are then left.
function showChips(tab, is, found) {
  const buttons = [...new Set([...Object.keys(chips[tab]), ...is])].flatMap((tag) => {
    const [count, isOn] = [found.filter((row) => row.tags.includes(tag)).length, is.includes(tag)];
    const button = document.createElement("button");
    button.className = "chip";
    button.dataset.tag = tag;
    button.setAttribute("aria-pressed", isOn);
    button.append(Object.assign(document.createElement("b"), { textContent: count }));
    button.append(` ${chips[tab][tag] ?? labels[tag] ?? (paths[tag] ? `in ${paths[tag]}` : tag)}`);
    button.onclick = () => change({ is: isOn ? is.filter((each) => each !== tag) : [...is, tag] });
    return count || isOn ? [button] : [];
  });
  document.getElementById("chips").replaceChildren(...buttons);
}

whenUnpacked(() => {
  for (const tab in chips) {
    rows[tab] = [...document.getElementById(tab).tBodies[0].rows].map(describe);
    document.getElementById(tab).tBodies[0].replaceChildren();
  }
  for (const button of all("[data-tab]")) button.onclick = () => change({ tab: button.dataset.tab, is: [], sort: "" });
  for (const heading of all(".list th")) {
    const { sort } = heading.dataset;
    const [first, second] = "number" in heading.dataset ? [`-${sort}`, sort] : [sort, `-${sort}`];
    heading.onclick = () => change({ sort: view().sort === first ? second : first });
  }
  more.onclick = () => change({ rows: view().rows + PAGE });
  search.oninput = () => change({ q: search.value });
  document.onclick = (event) => event.target.closest("a[href^='#tab']") && lists.scrollIntoView();
  window.onhashchange = show;
  show();
  if (location.hash && !scrollY) lists.scrollIntoView();
});
