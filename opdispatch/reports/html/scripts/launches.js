// The launches that launch_data.py packed, and which of them the filters keep.
const LAUNCH_FILTERS = ["of", "launch", "launch-parts", "launch-chip", "core", "zoom"];
const NO_TIME = -1;
const packed = (name) => JSON.parse(byId(`packed-${name}`).textContent);

const lanes = [...document.querySelectorAll(".lane")].map((node) => ({ node, ...node.dataset }));
const kinds = packed("kinds").map(([lane, op, kernel, hidden, reason, inputs, outputs, attributes, bytes, estimate, entries]) => {
  const { chip, core } = lanes[lane];
  const text = [chip, op, kernel, core, hidden ? "hidden" : "", inputs, outputs, attributes].join(" ");
  return { lane, chip, core, op, kernel, hidden, reason, inputs, outputs, attributes, bytes, estimate, entries, text };
});
const kindAt = Uint32Array.from(packed("kind"));
const timeAt = Float64Array.from(packed("time"));
const hasTimes = "timed" in byId("lanes").dataset;

// Where each launch lies on the timeline: in nanoseconds, or else by its number among its chip's.
const startAt = Float64Array.from(packed("step"));
const endAt = new Float64Array(startAt.length);
const whole = [0, 1];
for (let at = 0, start = 0, last = 1; at < startAt.length; at++) {
  startAt[at] = start += startAt[at];
  endAt[at] = start + (hasTimes ? Math.max(timeAt[at], 0) : 1);
  whole[1] = last = Math.max(last, endAt[at]);
}

function zoomedRange() {
  const [from, to] = setting("zoom").split("-").map(Number);
  return from >= 0 && from < to && from < whole[1] ? [from, Math.min(to, whole[1])] : whole;
}

// The positions of the launches in this range whose kinds pass, and their sums by kind.
function selection(passes, [from, to]) {
  const positions = new Uint32Array(kindAt.length), isPassed = Uint8Array.from(kinds, passes);
  const [counts, timedCounts, times] = [0, 0, 0].map(() => new Float64Array(kinds.length));
  let length = 0;
  for (let at = 0; at < kindAt.length; at++) {
    const kind = kindAt[at];
    if (!isPassed[kind] || endAt[at] < from || startAt[at] > to) continue;
    positions[length++] = at;
    counts[kind] += 1;
    if (timeAt[at] === NO_TIME) continue;
    timedCounts[kind] += 1;
    times[kind] += timeAt[at];
  }
  const tallies = kinds.map((kind, at) => ({ kind, count: counts[at], time: timedCounts[at] ? times[at] : null }));
  return { positions: positions.subarray(0, length), tallies: tallies.filter((tally) => tally.count) };
}

// As Totals in traces/summary.py. What no launch has is null.
function totalOf(tallies) {
  const total = { count: 0, bytes: null, hiddenBytes: 0, time: null, estimate: null };
  for (const { kind, count, time } of tallies) {
    total.count += count;
    if (kind.inputs || kind.outputs) total.bytes += kind.bytes * count;
    if (kind.hidden) total.hiddenBytes += kind.bytes * count;
    if (time !== null) total.time += time;
    if (kind.estimate !== null) total.estimate += kind.estimate * count;
  }
  return total;
}

function totalText(total) {
  return counted(total.count, "launch") + (total.time === null ? "" : `, ${timeText(total.time)}`);
}

const entryArticle = (number) => byId(`finding-${number}`);

function entryLink(number) {
  const [kind, place] = [...entryArticle(number).querySelector("h3").children].map((part) => part.textContent);
  return element("a", { href: `#finding-${number}`, title: place }, `${kind} at ${place.split("/").at(-1)}`);
}

let kept = null; // the selection that the filters make

function filterLaunches() {
  const matches = searcher(setting("launch"), setting("launch-parts"));
  const chip = setting("launch-chip"), core = setting("core");
  const entry = entryArticle(setting("of")) ? Number(setting("of")) : null;
  const passes = (kind) =>
    (!chip || kind.chip === chip) && (!core || kind.core === core) && (entry === null || kind.entries.includes(entry)) && matches(kind.text);
  kept = selection(passes, zoomedRange());
  byId("of-finding").hidden = entry === null;
  byId("of-finding").querySelector("span").replaceChildren(entry === null ? "" : entryLink(entry));
  byId("launch-count").textContent = shareText(kept.positions.length, kindAt.length, "launch");
}

for (const link of document.querySelectorAll(".actions a")) link.dataset.clears = LAUNCH_FILTERS.join(" ");
byId("clear-launches").onclick = () => change(defaults(LAUNCH_FILTERS));
watch(LAUNCH_FILTERS, filterLaunches);
