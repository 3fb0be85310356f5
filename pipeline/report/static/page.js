// The page is complete without this script but for its charts and each workload's own view.
// Text from logs reaches it only as text nodes and JSON.
"use strict";

const PRINT_WIDTH = 680;
const byId = (id) => document.getElementById(id);
const { baseLayout, folded, words, workloadCommand } = JSON.parse(byId("data").textContent);
const fill = (text, values) => text.replace(/\{(\w+)\}/g, (_, name) => values[name]);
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
  try {
    localStorage.setItem("cachetally-theme", dataset.theme);
  } catch { /* the choice lasts until the page is closed */ }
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

const WORKLOAD = "#workload/";
const overviewTitle = document.title;
const views = new Map([...document.querySelectorAll("template[data-workload]")]
  .map((view) => [view.dataset.workload, view]));
let overviewPlace = null;

// An address that is not valid percent-encoding reads as it stands.
const decoded = (text) => new URLSearchParams(`name=${text}`).get("name");
const nameOf = (row) => row.querySelector("a").textContent;

function viewOf(name) {
  if (views.has(name)) return views.get(name).content.cloneNode(true);
  const rows = byId("workload-table")?.tBodies[0].rows ?? [];
  const isKnown = [...rows].some((row) => nameOf(row) === name) || folded.some(([own]) => own === name);
  const view = byId(isKnown ? "no-view" : "not-found").content.cloneNode(true);
  view.querySelector("[data-name]").textContent = name;
  if (isKnown) {
    view.querySelector("code").textContent =
      `${workloadCommand} --workload='${name.replaceAll("'", "'\\''")}'`;
  }
  return view;
}

function route() {
  const { hash } = location;
  const section = byId(hash.slice(1));
  const name = hash && !section ? decoded(hash.replace(WORKLOAD, "")) : null;
  const wasWorkload = overview.hidden;
  if (name !== null && !wasWorkload) overviewPlace = { top: scrollY, link: document.activeElement };
  workloadView.querySelectorAll(".plot").forEach((plot) => {
    nearView.unobserve(plot);
    resized.unobserve(plot);
    Plotly.purge(plot);
  });
  workloadView.replaceChildren(...(name === null ? [] : [viewOf(name)]));
  overview.hidden = name !== null;
  document.title = name === null ? overviewTitle : `${name} · cachetally`;
  if (name !== null) {
    watchPlots(workloadView);
    workloadView.querySelector("h1").focus();
    scrollTo(0, 0);
  } else if (wasWorkload) {
    redraw();
    overviewPlace.link.focus();
    if (section) section.scrollIntoView();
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

function foldedRow([name, ...texts], model) {
  const row = model.cloneNode();
  const link = Object.assign(document.createElement("a"), { textContent: name });
  link.href = WORKLOAD + encodeURIComponent(name);
  row.hidden = false;
  row.append(...[link, ...texts].map((content, index) => {
    const cell = document.createElement(index ? "td" : "th");
    cell.classList.toggle("number", model.cells[index].matches(".number"));
    cell.append(content);
    return cell;
  }));
  return row;
}

byId("search")?.addEventListener("input", ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  const isWanted = (...texts) => texts.join(" ").toLowerCase().includes(wanted);
  const { tBodies: [listed, unfolded], tFoot } = byId("workload-table");
  const rows = [...listed.rows];
  for (const row of rows) row.hidden = !isWanted(row.cells[0].textContent, row.lastElementChild.textContent);
  const others = wanted ? folded.filter((texts) => isWanted(texts[0], texts.at(-1))) : [];
  unfolded.replaceChildren(...others.slice(0, rows.length).map((texts) => foldedRow(texts, rows[0])));
  if (tFoot) tFoot.hidden = Boolean(wanted);
  const found = rows.filter((row) => !row.hidden).length + others.length;
  byId("search-result").textContent =
    wanted ? fill(words.matches, { found, all: rows.length + folded.length }) : "";
});

// Commands. The dialog is a step in the browser's history, so that Back closes it.

const dialog = byId("sql-dialog");

function showCommand(button) {
  byId("sql-command").textContent = button.dataset.command;
  history.pushState("dialog", "");
  dialog.showModal();
}

dialog.addEventListener("close", () => history.state === "dialog" && history.back());
addEventListener("popstate", () => history.state !== "dialog" && dialog.close());

async function copy(button) {
  const source = button.previousElementSibling;
  getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = words.copied;
  } catch {
    // Browsers withhold the clipboard from pages served over plain HTTP.
    button.textContent = words.selected;
  }
  setTimeout(() => { button.textContent = words.copy; }, 1500);
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-command]")) showCommand(target);
  else if (target.matches("[data-copy]")) copy(target);
  else if (target.matches("th button")) sortBy(target.parentElement);
});
addEventListener("hashchange", route);
watchPlots(overview);
route();
