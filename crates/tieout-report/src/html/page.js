"use strict";

// Filtering: a row stays if it, or the name of its finding, holds the text.
const filter = document.querySelector(".filter");
if (filter) {
  const input = filter.querySelector("input");
  const folds = [...document.querySelectorAll("details.finding, details.more")];
  let openBefore = null;
  filter.hidden = false;
  input.addEventListener("input", () => {
    const wanted = input.value.trim().toLowerCase();
    const holds = (element) => [...element.children].some((part) => part.textContent.toLowerCase().includes(wanted));
    openBefore ??= new Set(folds.filter((fold) => fold.open));
    let found = 0;
    for (const group of document.querySelectorAll("[data-filter]")) {
      const summary = group.querySelector("summary");
      const named = !wanted || group.querySelector(".title")?.textContent.toLowerCase().includes(wanted);
      for (const row of group.querySelectorAll("tbody tr")) row.hidden = !named && !holds(row);
      for (const part of group.querySelectorAll(".evidence")) part.hidden = !part.querySelector("tbody tr:not([hidden])");
      const rows = group.querySelectorAll("tbody tr:not([hidden])").length;
      group.hidden = Boolean(summary) && !named && rows === 0;
      found += rows;
    }
    for (const fold of folds) {
      if (fold.matches(".more")) fold.hidden = !fold.querySelector(".finding:not([hidden])");
      fold.open = wanted ? !fold.hidden : openBefore.has(fold);
    }
    if (!wanted) openBefore = null;
    filter.querySelector("output").textContent = wanted ? `${found} ${found === 1 ? "row" : "rows"} shown` : "";
  });
}

// Sorting: numbers by value and before all text, in which runs of digits also go by value.
const collator = new Intl.Collator("en", { numeric: true });

function sortKey(cell) {
  const text = cell.textContent;
  const digits = cell.matches(".count") ? text.replaceAll(",", "") : text;
  return { text, number: /^[-+]?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(digits) ? Number(digits) : null };
}

function compare(a, b) {
  return (a.number === null) - (b.number === null) || a.number - b.number || collator.compare(a.text, b.text);
}

for (const header of document.querySelectorAll("table:has(tbody tr + tr) th")) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  header.append(button);
  button.addEventListener("click", () => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentElement.children) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = header.closest("table").tBodies[0];
    const rows = [...body.rows].map((row) => ({ row, key: sortKey(row.cells[header.cellIndex]) }));
    rows.sort((a, b) => sign * compare(a.key, b.key));
    for (const { row } of rows) body.append(row);
  });
}
