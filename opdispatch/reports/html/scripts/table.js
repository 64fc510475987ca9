// The table of the kept launches: summed as by `trace show`, or one to a row.
const ROWS_AT_ONCE = 50;
const MOST_LINKS = 3;
const table = byId("launch-table");
const hasEstimates = kinds.some((kind) => kind.estimate !== null);

// A column with a `format` holds numbers.
const COLUMNS = {
  number: { label: "#", format: String },
  chip: { label: "chip", isLeftOut: !kinds.some((kind) => kind.chip !== kinds[0].chip) },
  op: { label: "op" },
  kernel: { label: "kernel" },
  core: { label: "core" },
  tensors: { label: "tensors" },
  count: { label: "count", format: numberText },
  bytes: { label: "bytes", format: sizeText },
  hiddenShare: { label: "hidden", format: (share) => `${rounded(100 * share)}%`, isLeftOut: !kinds.some((kind) => kind.hidden) },
  time: { label: `${table.dataset.clock} time`, format: timeText },
  estimate: { label: "estimated kernel time", format: estimateText, isLeftOut: !hasEstimates },
  links: { label: "finding", isLeftOut: !kinds.some((kind) => kind.entries.length) },
};
const SUMMED = {
  columns: ["chip", "op", "kernel", "core", "count", "bytes", "hiddenShare", "time", "estimate", "links"],
  order: hasEstimates && table.dataset.clock === "host" ? "-estimate" : "-time",
};
const EACH = { columns: ["number", "chip", "op", "kernel", "core", "tensors", "bytes", "time", "estimate", "links"], order: "number" };
const listing = { rows: [], rowOf: null, columns: [], limit: ROWS_AT_ONCE };

function summedRows() {
  const alike = new Map();
  for (const tally of kept.tallies) {
    const { chip, op, kernel, core } = tally.kind, key = JSON.stringify([chip, op, kernel, core]);
    if (!alike.has(key)) alike.set(key, []);
    alike.get(key).push(tally);
  }
  const rows = [...alike.values()].map((tallies) => {
    const { chip, op, kernel, core } = tallies[0].kind, total = totalOf(tallies);
    const entries = [...new Set(tallies.flatMap((tally) => tally.kind.entries))].sort((first, second) => first - second);
    const hiddenShare = total.hiddenBytes ? total.hiddenBytes / total.bytes : null;
    return { chip, op, kernel, core, ...total, hiddenShare, entries, links: entries[0] };
  });
  return rows.sort((first, second) => second.bytes - first.bytes);
}

const kindRows = kinds.map((kind) => ({
  ...kind,
  kernel: kind.hidden ? `${kind.kernel} (hidden)` : kind.kernel,
  bytes: kind.inputs || kind.outputs ? kind.bytes : null,
  tensors: [kind.inputs, kind.outputs && `→ ${kind.outputs}`, kind.attributes].filter(Boolean).join(" "),
  links: kind.entries[0],
}));
const launchRow = (at) => ({ ...kindRows[kindAt[at]], number: at + 1, time: timeAt[at] === NO_TIME ? null : timeAt[at] });

// What is missing comes last in either direction.
function comparer(valueOf, sign) {
  return (first, second) => {
    const left = valueOf(first) ?? null, right = valueOf(second) ?? null;
    if (left === right) return 0;
    if (left === null || right === null) return left === null ? 1 : -1;
    return left < right ? -sign : sign;
  };
}

function sortedLaunches(column, sign) {
  const positions = kept.positions.slice();
  if (column === "number") return sign > 0 ? positions : positions.reverse();
  const valueOf = column === "time" ? (at) => (timeAt[at] === NO_TIME ? null : timeAt[at]) : (at) => kindRows[kindAt[at]][column];
  return Array.from(positions).sort(comparer(valueOf, sign));
}

// A long name may break where a new word starts in it.
const breakable = (name) => name.split(/(?<=[a-z]{3})(?=[A-Z][a-z]{2})/).flatMap((word) => [word, element("wbr", {})]);

function bodyCell(row, column) {
  const { label, format } = COLUMNS[column], value = row[column] ?? null;
  const cell = element("td", { className: format ? `${column} figure` : column });
  cell.dataset.label = label;
  if (column === "links") {
    cell.append(...row.entries.slice(0, MOST_LINKS).map(entryLink));
    if (row.entries.length > MOST_LINKS) cell.append(`and ${numberText(row.entries.length - MOST_LINKS)} more`);
  } else if (value !== null && value !== "") {
    cell.append(...(format ? [format(value)] : breakable(value)));
  }
  if (column === "core" && row.core === "AiCpu") {
    cell.classList.add("aicpu");
    if (row.reason) cell.append(element("small", {}, row.reason));
  }
  return cell;
}

function drawRows() {
  const { rows, rowOf, columns, limit } = listing;
  const lines = Array.from(rows.slice(0, limit), rowOf).map((row) => element("tr", {}, ...columns.map((column) => bodyCell(row, column))));
  table.tBodies[0].replaceChildren(...lines);
  byId("row-count").textContent = shareText(lines.length, rows.length, "row");
  byId("more-rows").hidden = limit >= rows.length;
}

// An order is a column's name, after a minus if the largest come first.
function currentOrder() {
  const order = listing.columns.includes(setting("order").replace("-", "")) ? setting("order") : (setting("rows") ? EACH : SUMMED).order;
  return order.startsWith("-") ? [order.slice(1), -1] : [order, 1];
}

function sortBy(column) {
  const [current, sign] = currentOrder();
  const descends = column === current ? sign > 0 : COLUMNS[column].format && column !== "number";
  change({ order: descends ? `-${column}` : column });
}

function drawHeader() {
  listing.columns = (setting("rows") ? EACH : SUMMED).columns.filter((column) => !COLUMNS[column].isLeftOut);
  const headings = listing.columns.map((column) => {
    const { label, format } = COLUMNS[column];
    const button = element("button", { type: "button", onclick: () => sortBy(column) }, label);
    button.setAttribute("aria-label", `${column === "number" ? "# (number)" : label}: sort`);
    return element("th", { scope: "col", className: format ? "figure" : "" }, button);
  });
  table.tHead.replaceChildren(element("tr", {}, ...headings));
}

function drawTable() {
  const [column, sign] = currentOrder();
  [...table.tHead.rows[0].cells].forEach((heading, position) => {
    if (listing.columns[position] === column) heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    else heading.removeAttribute("aria-sort");
  });
  if (setting("rows")) Object.assign(listing, { rows: sortedLaunches(column, sign), rowOf: launchRow });
  else Object.assign(listing, { rows: summedRows().sort(comparer((row) => row[column], sign)), rowOf: (row) => row });
  listing.limit = ROWS_AT_ONCE;
  drawRows();
}

byId("more-rows").onclick = () => {
  const firstNew = listing.limit;
  listing.limit += 4 * ROWS_AT_ONCE;
  drawRows();
  Object.assign(table.tBodies[0].rows[firstNew], { tabIndex: -1 }).focus();
};
watch(["rows"], drawHeader);
watch([...LAUNCH_FILTERS, "rows", "order"], drawTable);
