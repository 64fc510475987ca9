"use strict";
// Text from the trace reaches the page only through textContent, title and fillText.
const PAGE = 100, LANE = 30;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
// A position in LANES.
function laneOf(core, hidden) {
  const KERNELS = 0, COPIES = 1, AICPU = 2;
  if (core === "AiCpu") return AICPU;
  return hidden ? COPIES : KERNELS;
}
const kinds = data.kinds.map(([arch, op, kernel, core, hidden, reason, inputs, outputs, bytes, attributes]) => ({
  arch, op, kernel, core, reason, inputs, outputs, bytes, attributes,
  hidden: hidden ? "hidden" : "",
  lane: laneOf(core, hidden),
}));
for (const kind of kinds) {
  const searched = [kind.arch, kind.op, kind.kernel, kind.core, kind.hidden, kind.inputs, kind.outputs, kind.attributes];
  kind.text = searched.join(" ").toLowerCase();
}
const LANES = [["kernels", "--fine", ""], ["hidden copies", "--copy", "hidden_copy"], ["AiCpu", "--slow", "aicpu"]];

const hasTimes = data.time.some((time) => time);
const startOf = (at) => (hasTimes ? data.start[at] : at);
const endOf = (at) => (hasTimes ? data.start[at] + (data.time[at] ?? 0) : at + 1);
const whole = data.kind.reduce(([from, to], _, at) => [Math.min(from, startOf(at)), Math.max(to, endOf(at))], [Infinity, 0]);
const view = { range: whole, kept: [], rows: [], sort: "time", descending: true, limit: PAGE };

function scaled(value, base, units) {
  if (value === null) return "";
  const power = Math.min(units.length - 1, Math.floor(Math.log(Math.max(value, 1)) / Math.log(base)));
  return (value / base ** power).toFixed(power ? 1 : 0) + " " + units[power];
}
const FORMATS = {
  number: String,
  count: (count) => count.toLocaleString("en"),
  bytes: (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]),
  time: (nanoseconds) => scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"]),
};
const COLUMNS = {
  summary: ["arch", "op", "kernel", "core", "hidden", "count", "bytes", "time"],
  each: ["number", "arch", "op", "kernel", "core", "hidden", "bytes", "time", "inputs", "outputs"],
};
if (kinds.some((kind) => kind.attributes)) COLUMNS.each.push("attributes");

function summed() {
  const byKind = new Map(), rows = new Map();
  for (const at of view.kept) {
    const kind = kinds[data.kind[at]];
    if (!byKind.has(kind)) {
      const key = JSON.stringify([kind.arch, kind.op, kind.kernel, kind.core, kind.hidden]);
      if (!rows.has(key)) rows.set(key, { ...kind, count: 0, bytes: 0, time: null });
      byKind.set(kind, rows.get(key));
    }
    const row = byKind.get(kind);
    row.count += 1;
    row.bytes += kind.bytes;
    if (data.time[at] !== null) row.time += data.time[at];
  }
  return [...rows.values()];
}

// A row is a sum, or the position of one launch.
function valueOf(row, column) {
  if (typeof row !== "number") return row[column];
  if (column === "number") return row + 1;
  if (column === "time") return data.time[row];
  return kinds[data.kind[row]][column];
}

function sortRows() {
  const sign = view.descending ? -1 : 1, missing = view.sort in FORMATS ? -1 : "";
  view.rows.sort((first, second) => {
    const left = valueOf(first, view.sort) ?? missing, right = valueOf(second, view.sort) ?? missing;
    if (left === right) return 0;
    return left < right ? -sign : sign;
  });
  view.limit = PAGE;
  drawTable();
}

function cell(tag, column, ...content) {
  const element = document.createElement(tag);
  element.className = column in FORMATS ? "number" : "";
  element.append(...content);
  return element;
}

function drawTable() {
  const table = byId("launches"), columns = COLUMNS[byId("mode").value];
  const header = cell("tr", "", ...columns.map((column) => {
    const label = { number: "#", time: table.dataset.clock + " time" }[column] ?? column;
    const heading = cell("th", column, cell("button", "", label));
    if (column === view.sort) heading.ariaSort = view.descending ? "descending" : "ascending";
    heading.onclick = () => {
      view.descending = column === view.sort ? !view.descending : column in FORMATS && column !== "number";
      view.sort = column;
      sortRows();
    };
    return heading;
  }));
  table.tHead.replaceChildren(header);
  table.tBodies[0].replaceChildren(...view.rows.slice(0, view.limit).map((row) => {
    const text = (column) => (FORMATS[column] ?? ((name) => name ?? "-"))(valueOf(row, column));
    const line = cell("tr", "", ...columns.map((column) => cell("td", column, text(column))));
    line.className = LANES[valueOf(row, "lane")][2];
    line.title = valueOf(row, "reason");
    return line;
  }));
  const counts = [Math.min(view.limit, view.rows.length), view.rows.length, view.kept.length].map(FORMATS.count);
  byId("shown").textContent = `${counts[0]} of ${counts[1]} rows, for ${counts[2]} launches`;
  byId("more").hidden = view.limit >= view.rows.length;
}

const canvas = byId("timeline");
const toTime = (x) => view.range[0] + (x / canvas.clientWidth) * (view.range[1] - view.range[0]);
const toX = (time) => ((time - view.range[0]) / (view.range[1] - view.range[0] || 1)) * canvas.clientWidth;

function drawTimeline(selection) {
  const width = canvas.clientWidth, height = LANES.length * (LANE + 18) + 24, style = getComputedStyle(canvas);
  canvas.style.height = height + "px";
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  // Launches are added up by pixel, so the cost of drawing does not depend on their number.
  const busy = LANES.map(() => new Float32Array(width + 1)), labels = [];
  for (const at of view.kept) {
    const kind = kinds[data.kind[at]], from = Math.max(0, toX(startOf(at))), to = Math.min(width, toX(endOf(at)));
    for (let x = Math.floor(from); x <= to; x++) busy[kind.lane][x] += Math.min(to, x + 1) - Math.max(from, x) + 1e-6;
    if (to - from > 24) labels.push([kind, from, to]);
  }
  LANES.forEach(([name, colour], lane) => {
    pen.fillStyle = style.getPropertyValue(colour);
    pen.globalAlpha = 1;
    pen.fillText(name, 6, lane * (LANE + 18) + 14);
    busy[lane].forEach((share, x) => {
      pen.globalAlpha = share && Math.min(1, 0.35 + share);
      pen.fillRect(x, lane * (LANE + 18) + 18, 1, LANE);
    });
  });
  pen.globalAlpha = 1;
  pen.fillStyle = style.getPropertyValue("--page");
  for (const [kind, from, to] of labels) {
    const top = kind.lane * (LANE + 18) + 18;
    pen.fillRect(from, top, 1, LANE);
    if (pen.measureText(kind.kernel ?? "").width < to - from - 8) pen.fillText(kind.kernel ?? "", from + 5, top + 19);
  }
  pen.fillStyle = style.getPropertyValue("--quiet");
  const tick = (time) => (hasTimes ? FORMATS.time(time - whole[0]) : "launch " + Math.round(time));
  pen.fillText(tick(view.range[0]), 6, height - 7);
  pen.textAlign = "right";
  pen.fillText(tick(view.range[1]), width - 6, height - 7);
  pen.globalAlpha = 0.3;
  if (selection) pen.fillRect(selection[0], 0, selection[1] - selection[0], height);
}

function refresh() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const matches = kinds.map((kind) => words.every((word) => kind.text.includes(word)));
  const isShown = (at) => matches[data.kind[at]] && endOf(at) >= view.range[0] && startOf(at) <= view.range[1];
  view.kept = [...data.kind.keys()].filter(isShown);
  view.rows = byId("mode").value === "each" ? [...view.kept] : summed();
  byId("unzoom").disabled = view.range === whole;
  sortRows();
  drawTimeline();
}

let dragStart = null;
canvas.onpointerdown = (event) => {
  dragStart = event.offsetX;
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  if (dragStart !== null) return drawTimeline([dragStart, event.offsetX]);
  const lane = Math.floor(event.offsetY / (LANE + 18)), from = toTime(event.offsetX - 1), to = toTime(event.offsetX + 1);
  const at = view.kept.find((at) => kinds[data.kind[at]].lane === lane && endOf(at) >= from && startOf(at) <= to);
  const parts = at === undefined ? [] : ["#" + (at + 1), ...["arch", "op", "kernel", "inputs"].map((name) => valueOf(at, name))];
  byId("pointed").textContent = parts.filter(Boolean).join(" · ");
};
canvas.onpointerup = canvas.onpointercancel = (event) => {
  if (event.type === "pointerup" && dragStart !== null && Math.abs(event.offsetX - dragStart) > 4) {
    view.range = [toTime(dragStart), toTime(event.offsetX)].sort((first, second) => first - second);
  }
  dragStart = null;
  refresh();
};
byId("unzoom").onclick = () => {
  view.range = whole;
  refresh();
};
byId("mode").onchange = () => {
  [view.sort, view.descending] = byId("mode").value === "each" ? ["number", false] : ["time", true];
  refresh();
};
byId("more").onclick = () => {
  view.limit += 5 * PAGE;
  drawTable();
};
byId("filter").oninput = refresh;
addEventListener("resize", () => drawTimeline());
refresh();
