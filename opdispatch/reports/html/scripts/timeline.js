// The timeline: a canvas for each core of each chip. What the filters leave out stays as a faint trace.
const LABEL_WIDTH = 28; // pixels of a launch that is drawn by itself
const TICK_SPACING = 110;
const SHORTEST_DRAG = 5;
const laneBox = byId("lanes"), axis = byId("axis"), band = byId("band");
const laneOfKind = Uint32Array.from(kinds, (kind) => kind.lane);
let backdrop = { key: null };

// For each lane, how busy each pixel is, and the launches that are wide enough to name.
function coverage(positions, [from, to], width) {
  const busy = lanes.map(() => new Float32Array(width + 1)), wide = lanes.map(() => []), scale = width / (to - from);
  for (let index = 0; index < positions.length; index++) {
    const at = positions[index], lane = laneOfKind[kindAt[at]], pixels = busy[lane];
    const left = Math.max(0, (startAt[at] - from) * scale), right = Math.min(width, (endAt[at] - from) * scale);
    for (let x = Math.floor(left); x <= right; x++) pixels[x] += Math.min(right, x + 1) - Math.max(left, x) + 1e-6;
    if (right - left > LABEL_WIDTH) wide[lane].push([kinds[kindAt[at]].kernel ?? "", left, right]);
  }
  return { busy, wide };
}

function drawLane(canvas, width, behind, busy, wide) {
  const style = getComputedStyle(canvas), height = canvas.clientHeight, pen = canvas.getContext("2d");
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.fillStyle = style.getPropertyValue("--rule");
  behind.forEach((share, x) => share && !busy[x] && pen.fillRect(x, height / 3, 1, height / 3));
  pen.fillStyle = style.color;
  busy.forEach((share, x) => {
    if (!share) return;
    pen.globalAlpha = Math.min(1, 0.6 + share);
    pen.fillRect(Math.min(x, width - 1), 0, 1, height);
  });
  Object.assign(pen, { globalAlpha: 1, fillStyle: style.getPropertyValue("--card"), font: `12px ${style.fontFamily}`, textBaseline: "middle" });
  for (const [name, left, right] of wide) {
    pen.fillRect(left, 0, 1, height);
    if (pen.measureText(name).width < right - left - 8) pen.fillText(name, left + 5, height / 2);
  }
}

function drawAxis([from, to], width) {
  const least = Math.max(1, ((to - from) * TICK_SPACING) / width), power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((each) => each >= least);
  const [unit, size] = timeUnit(to), ticks = [];
  for (let tick = Math.ceil(from / step) * step; tick < to - least * 0.7; tick += step) {
    const label = element("span", {}, hasTimes ? `${tick / size} ${unit}` : numberText(tick));
    label.style.left = `${(100 * (tick - from)) / (to - from)}%`;
    ticks.push(label);
  }
  axis.replaceChildren(...ticks);
  byId("range").textContent = hasTimes ? `from ${from ? timeText(from) : 0} to ${timeText(to)}` : "";
}

function drawTimeline() {
  const range = zoomedRange(), width = Math.max(1, axis.clientWidth), key = `${range} ${width}`;
  const front = coverage(kept.positions, range, width);
  if (kept.positions.length === kindAt.length) backdrop = { key, ...front };
  if (backdrop.key !== key) backdrop = { key, ...coverage(selection(() => true, range).positions, range, width) };
  drawAxis(range, width);
  lanes.forEach(({ node }, lane) => {
    node.querySelector(".count").textContent = totalText(totalOf(kept.tallies.filter((tally) => tally.kind.lane === lane)));
  });
  lanes.forEach(({ node }, lane) => drawLane(node.querySelector("canvas"), width, backdrop.busy[lane], front.busy[lane], front.wide[lane]));
}

function zoomTo(from, length) {
  const bounded = Math.min(whole[1], Math.max(2, Math.round(length)));
  const start = Math.round(Math.max(0, Math.min(from, whole[1] - bounded)));
  change({ zoom: bounded === whole[1] ? "" : `${start}-${start + bounded}` });
}

// Each is the new start and length, in lengths of the present range.
const ZOOMS = { in: [0.25, 0.5], out: [-0.5, 2], earlier: [-0.5, 1], later: [0.5, 1] };
for (const button of document.querySelectorAll("[data-zoom]")) {
  button.onclick = () => {
    const [from, to] = zoomedRange(), [shift, factor] = ZOOMS[button.dataset.zoom];
    zoomTo(from + shift * (to - from), factor * (to - from));
  };
}

function timeUnder(clientX) {
  const [from, to] = zoomedRange(), box = axis.getBoundingClientRect();
  return from + Math.max(0, Math.min(1, (clientX - box.left) / box.width)) * (to - from);
}

function describeLaunchUnder(clientX, lane) {
  const within = (pixels) => {
    const from = timeUnder(clientX - pixels), to = timeUnder(clientX + pixels);
    return kept.positions.find((at) => endAt[at] >= from && startAt[at] <= to && laneOfKind[kindAt[at]] === lane);
  };
  const at = within(0) ?? within(SHORTEST_DRAG);
  if (at === undefined) return;
  const { number, op, kernel, tensors, time, entries } = launchRow(at);
  const parts = [`#${number}`, op, kernel, time === null ? "" : timeText(time), tensors].filter(Boolean);
  byId("pointed").replaceChildren(parts.join(" · "), ...entries.flatMap((entry) => [" · ", entryLink(entry)]));
}

let dragStart = null;
lanes.forEach(({ node }, lane) => {
  const canvas = node.querySelector("canvas");
  canvas.onpointerdown = (event) => {
    dragStart = event.clientX;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = ({ clientX }) => {
    if (dragStart === null) return;
    const box = laneBox.getBoundingClientRect(), x = Math.max(axis.getBoundingClientRect().left, Math.min(box.right, clientX));
    Object.assign(band.style, { left: `${Math.min(dragStart, x) - box.left}px`, width: `${Math.abs(x - dragStart)}px` });
  };
  canvas.onpointerup = ({ clientX }) => {
    if (dragStart === null) return;
    const from = timeUnder(Math.min(dragStart, clientX)), to = timeUnder(Math.max(dragStart, clientX));
    if (Math.abs(clientX - dragStart) >= SHORTEST_DRAG) zoomTo(from, to - from);
    else describeLaunchUnder(clientX, lane);
  };
  canvas.onlostpointercapture = () => {
    dragStart = null;
    band.style.width = 0;
  };
});

addEventListener("resize", drawTimeline);
for (const query of ["(prefers-color-scheme: dark)", "print"]) matchMedia(query).addEventListener("change", drawTimeline);
watch(LAUNCH_FILTERS, drawTimeline);
