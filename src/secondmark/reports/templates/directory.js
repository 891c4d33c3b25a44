"use strict";
const { columns, pages, flagged } = JSON.parse(document.getElementById("directory").textContent);
const [table, search, more, shown] = ["#schools table", "#search", "#more", "#shown"].map((name) => document.querySelector(name));
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const named = columns.filter(({ heading }) => heading === "District" || heading === "School");
const names = pages.map((_, row) => plain(named.map(({ texts }) => texts[row]).join(" ")));
const byText = new Intl.Collator(undefined, { numeric: true }).compare;
const [first, step] = [20, 200];
let order = [...pages.keys()];
let limit = first;
let printing = false;

function draw() {
  const words = plain(search.value).split(/\s+/);
  const found = order.filter((row) => words.every((word) => names[row].includes(word)));
  const drawn = found.filter((row, place) => place < limit || (printing && flagged[row]));
  table.tBodies[0].replaceChildren();
  for (const row of drawn) {
    const line = table.tBodies[0].insertRow();
    line.className = flagged[row] ? "flagged" : "";
    for (const column of columns) {
      let cell = line.insertCell();
      cell.className = column.order ? "" : column.texts[row].startsWith("\u25b2") ? "text verdict" : "text";
      if (column.heading === "School" && pages[row]) {
        cell = cell.appendChild(document.createElement("a"));
        cell.href = `schools/${pages[row]}.html`;
      }
      cell.textContent = column.texts[row];
    }
  }
  shown.textContent = `Shown: ${drawn.length.toLocaleString("en")} of ${found.length.toLocaleString("en")}.`;
  more.hidden = found.length <= limit;
}

for (const column of columns) {
  const heading = table.tHead.rows[0].appendChild(document.createElement("th"));
  const button = heading.appendChild(document.createElement("button"));
  heading.className = column.order ? "" : "text";
  button.textContent = column.heading;
  button.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const empty = (row) => Number(column.texts[row] === "" || column.texts[row] === "\u2013");
    const compare = (a, b) => (column.order ? column.order[a] - column.order[b] : byText(column.texts[a], column.texts[b]));
    order = [...pages.keys()].sort((a, b) => empty(a) - empty(b) || sign * compare(a, b));
    draw();
  });
}
search.addEventListener("input", () => { limit = first; draw(); });
more.addEventListener("click", () => { limit += step; draw(); });
window.addEventListener("beforeprint", () => { printing = true; draw(); });
window.addEventListener("afterprint", () => { printing = false; draw(); });
draw();
