// Figures as output/text.py writes them, for the sums that follow the filters. A test compares the two.
const numberText = (number) => number.toLocaleString("en");
const counted = (count, noun) => (count === 1 ? `1 ${noun}` : `${numberText(count)} ${noun}${noun.endsWith("ch") ? "es" : "s"}`);
const shareText = (part, whole, noun) => (part === whole ? counted(whole, noun) : `${numberText(part)} of ${counted(whole, noun)}`);

// Python rounds a tie to the even number, and JavaScript rounds it up.
const rounded = (value) => (value % 2 === 0.5 ? Math.floor(value) : Math.round(value));
const tenths = (value) => (value % 1 === 0.25 ? value - 0.05 : value).toFixed(1);

function sizeText(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = units.findLastIndex((_, power) => bytes >= 1024 ** power);
  return power > 0 ? `${tenths(bytes / 1024 ** power)} ${units[power]}` : `${bytes} B`;
}

function timeUnit(nanoseconds) {
  if (nanoseconds >= 1e9) return ["s", 1e9];
  return nanoseconds >= 1e6 ? ["ms", 1e6] : ["us", 1e3];
}

function timeText(nanoseconds) {
  const [unit, size] = timeUnit(nanoseconds);
  return `${tenths(nanoseconds / size)} ${unit}`;
}

function estimateText(nanoseconds) {
  const step = 10 ** Math.max(0, String(nanoseconds).length - 2);
  const twoFigures = rounded(nanoseconds / step) * step;
  const [unit, size] = timeUnit(twoFigures);
  return `${numberText(twoFigures / size)} ${unit}`;
}

// Text from a report or a trace reaches the page only through this, textContent and fillText.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
