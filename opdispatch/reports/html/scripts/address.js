// The page's state, which is kept in the address. Each setting is a form's field of that name.
const byId = (id) => document.getElementById(id);
const fields = new Map();
for (const field of document.querySelectorAll("form [name]")) fields.set(field.name, [...(fields.get(field.name) ?? []), field]);
const watchers = [];
let target = ""; // the id of the element that a link led to
let typedIn = null; // the field whose typing made the newest entry of the history

// Empty for the default. Ticked boxes are joined by commas.
function setting(name) {
  const chosen = (fields.get(name) ?? []).filter((field) => field.type !== "checkbox" || field.checked);
  return chosen.map((field) => field.value).join(",");
}

function setField(field, value) {
  if (field.type === "checkbox") field.checked = value.split(",").includes(field.value);
  else if (field.value !== value) field.value = value;
  if (field.selectedIndex === -1) field.selectedIndex = 0;
}

// `draw` runs at the start, and whenever one of these settings has changed.
function watch(names, draw) {
  watchers.push({ names, draw, seen: null });
}

function redraw() {
  for (const watcher of watchers) {
    const now = JSON.stringify(watcher.names.map(setting));
    if (now !== watcher.seen) watcher.draw();
    watcher.seen = now;
  }
}

function writeAddress(replaces) {
  const settings = [...fields.keys()].map((name) => [name, setting(name)]);
  const hash = "#" + new URLSearchParams([...settings, ["at", target]].filter(([, value]) => value));
  if (hash === (location.hash || "#")) return;
  const address = location.href.split("#")[0] + hash;
  if (replaces) history.replaceState(null, "", address);
  else history.pushState(null, "", address);
}

function assign(settings) {
  for (const [name, value] of Object.entries(settings)) fields.get(name)?.forEach((field) => setField(field, value));
  redraw();
}

const defaults = (names) => Object.fromEntries(names.map((name) => [name, ""]));

function goToTarget() {
  const element = byId(target);
  if (!element) return;
  element.dispatchEvent(new Event("reveal", { bubbles: true }));
  element.focus({ preventScroll: true });
  element.scrollIntoView();
}

// One step of the history. `at` is the id of an element to go to.
function change({ at = "", ...settings }) {
  assign(settings);
  target = at;
  typedIn = null;
  writeAddress(false);
  goToTarget();
  writeAddress(true); // showing the target may have cleared filters
}

// A plain anchor, such as #findings, also works without scripts.
const settingsIn = (hash) => (hash.includes("=") ? Object.fromEntries(new URLSearchParams(hash.slice(1))) : { at: hash.slice(1) });

function readAddress() {
  const { at = "", ...settings } = settingsIn(location.hash);
  assign({ ...defaults([...fields.keys()]), ...settings });
  target = at;
  typedIn = null;
  goToTarget();
}

function followAddress() {
  addEventListener("popstate", readAddress);
  addEventListener("submit", (event) => event.preventDefault());
  addEventListener("input", ({ target: field }) => {
    redraw();
    target = "";
    writeAddress(field === typedIn);
    typedIn = field.type === "search" ? field : null;
  });
  addEventListener("focusout", () => (typedIn = null));
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    target = link.closest("article")?.id ?? target;
    writeAddress(true); // so that Back gives the focus to the finding that was left
    change({ ...defaults(link.dataset.clears?.split(" ") ?? []), ...settingsIn(link.hash) });
  });
  readAddress();
}
