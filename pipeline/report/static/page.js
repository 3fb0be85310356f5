// The page is complete without this script but for its charts and each workload's own view.
// Text from logs reaches it only as text nodes and JSON.
"use strict";

const PRINT_WIDTH = 680;
const byId = (id) => document.getElementById(id);
const baseLayout = JSON.parse(byId("base-layout").textContent);
const overview = byId("overview");
const workloadView = byId("workload-view");
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
let isPrinting = false;

// Charts

function themedLayout(plot) {
  const layout = structuredClone(baseLayout);
  if (isPrinting) return layout;
  const style = getComputedStyle(plot.closest("figure").querySelector(".note"));
  const rule = getComputedStyle(document.querySelector("footer")).borderTopColor;
  layout.font.color = style.color;
  layout.xaxis.gridcolor = layout.yaxis.gridcolor = rule;
  return layout;
}

function draw(plot) {
  if (!plot.checkVisibility()) return;
  const { data, layout } = JSON.parse(plot.nextElementSibling.textContent);
  layout.template = { layout: themedLayout(plot) };
  layout.width = isPrinting ? PRINT_WIDTH : plot.clientWidth;
  Plotly.react(plot, data, layout, { displayModeBar: false, typesetMath: false });
}

function redraw() {
  document.querySelectorAll(".js-plotly-plot").forEach(draw);
}

// Drawing takes tens of milliseconds a chart, so each waits until it is about to be seen.
const nearView = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting && !isDrawn(entry.target))
    .forEach((entry) => draw(entry.target)),
  { rootMargin: "1200px" },
);
const isDrawn = (plot) => plot.layout?.width === plot.clientWidth;
const resized = new ResizeObserver((entries) => requestAnimationFrame(() => {
  for (const { target } of entries) {
    if (target.layout && !isPrinting && !isDrawn(target)) draw(target);
  }
}));

function watchPlots(root) {
  for (const plot of root.querySelectorAll(".plot")) {
    nearView.observe(plot);
    resized.observe(plot);
  }
}

darkScheme.addEventListener("change", redraw);
byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : darkScheme.matches;
  dataset.theme = isDark ? "light" : "dark";
  redraw();
});

addEventListener("beforeprint", () => {
  isPrinting = true;
  document.querySelectorAll("details").forEach((details) => { details.open = true; });
  document.querySelectorAll(".plot").forEach(draw);
});
addEventListener("afterprint", () => {
  isPrinting = false;
  redraw();
});

// A workload's own view has an address, so that Back works and a link can be shared.

let overviewPlace = null;

function route() {
  const target = byId(location.hash.slice(1));
  const isWorkload = target?.matches("template.workload") ?? false;
  const wasWorkload = overview.hidden;
  if (isWorkload && !wasWorkload) overviewPlace = { top: scrollY, link: document.activeElement };
  workloadView.querySelectorAll(".plot").forEach((plot) => {
    nearView.unobserve(plot);
    resized.unobserve(plot);
    Plotly.purge(plot);
  });
  workloadView.replaceChildren(...(isWorkload ? [target.content.cloneNode(true)] : []));
  overview.hidden = isWorkload;
  if (isWorkload) {
    watchPlots(workloadView);
    workloadView.querySelector("h1").focus();
    scrollTo(0, 0);
  } else if (wasWorkload) {
    redraw();
    overviewPlace.link.focus();
    if (target) target.scrollIntoView();
    else scrollTo(0, overviewPlace.top);
  }
}

// The table of workloads

function sortBy(header) {
  const isNumber = header.matches(".number");
  const previous = header.getAttribute("aria-sort");
  const descending = previous ? previous === "ascending" : isNumber;
  for (const other of header.parentElement.children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const keyOf = (row) => {
    const cell = row.cells[header.cellIndex];
    return isNumber ? cell.dataset.value : cell.textContent.trim();
  };
  const compare = isNumber ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const body = header.closest("table").tBodies[0];
  // Unknown values go last in either direction.
  body.append(...[...body.rows].sort((first, second) => {
    const [a, b] = [keyOf(first), keyOf(second)];
    return !a - !b || (descending ? -1 : 1) * compare(a, b);
  }));
}

byId("search")?.addEventListener("input", ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  const rows = [...byId("workload-table").tBodies[0].rows];
  for (const { cells } of rows) {
    const words = `${cells[0].textContent} ${cells[cells.length - 1].textContent}`;
    cells[0].parentElement.hidden = !words.toLowerCase().includes(wanted);
  }
  const found = rows.filter((row) => !row.hidden).length;
  byId("search-result").textContent = wanted ? `${found} of ${rows.length} match` : "";
});

// SQL and commands

function showSql(button) {
  const sql = byId(`sql-${button.dataset.sql}`).content.textContent;
  const filter = button.closest("[data-filter]")?.dataset.filter;
  byId("sql-text").textContent = filter ? `select * from (\n${sql}\n)\nwhere ${filter}` : sql;
  byId("sql-dialog").showModal();
}

async function copy(button) {
  const source = byId(button.dataset.copy) ?? button.previousElementSibling;
  const caption = button.dataset.caption ??= button.textContent;
  getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers withhold the clipboard from pages served over plain HTTP.
    button.textContent = "Selected";
  }
  setTimeout(() => { button.textContent = caption; }, 1500);
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-sql]")) showSql(target);
  else if (target.matches("[data-copy]")) copy(target);
  else if (target.matches("th button")) sortBy(target.parentElement);
});
addEventListener("hashchange", route);
watchPlots(overview);
route();
