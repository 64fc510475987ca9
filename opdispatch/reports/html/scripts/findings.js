// Filters and sorts the findings that are in the markup. An entry is an article, and holds one finding or several.
const ENTRIES_AT_ONCE = Number(byId("findings").dataset.atOnce);
const FINDING_FILTERS = ["search", "parts", "kind", "chip", "file"];
const ENTRY_ORDERS = {
  "": (first, second) => first.rank - second.rank,
  count: (first, second) => second.count - first.count || first.rank - second.rank,
  line: (first, second) => first.place - second.place || first.rank - second.rank,
};

function readEntry(article) {
  const { rank, count, place, chip, file } = article.dataset;
  const members = [...article.querySelectorAll(".member")];
  const findings = (members.length ? members : [article]).map((node) => ({
    node,
    kind: [node.dataset.kind],
    chip: [chip],
    file: [...new Set([node.dataset.file, file])], // its own, and that of the line to edit
  }));
  return { article, findings, chip, rank: Number(rank), count: Number(count), place: Number(place), isKept: true };
}

const groups = [...document.querySelectorAll(".group")].map((node) => ({
  node,
  shown: node.querySelector(".shown"),
  waiting: node.querySelector(".waiting"),
  more: node.querySelector(".more"),
  entries: [...node.querySelectorAll(".finding")].map(readEntry),
  isCounted: !node.classList.contains("ignored"),
  limit: ENTRIES_AT_ONCE,
}));

const searchedText = (nodes) => [...nodes].map((node) => node.textContent).join(" ");

// What the entry says of all its findings stands for them only if none matches by itself.
function searchEntry(entry, matches) {
  const { article, findings } = entry;
  entry.text ??= `${searchedText(article.querySelectorAll(":scope > :not(details, .actions)"))} ${article.dataset.names ?? ""}`;
  if (findings.length === 1) return matches(entry.text) ? findings : [];
  entry.shared ??= searchedText(article.querySelectorAll(":scope > header :is(.place, .chip), :scope > pre"));
  for (const finding of findings) finding.text ??= `${entry.shared} ${finding.node.textContent} ${finding.node.dataset.names}`;
  const found = findings.filter((finding) => matches(finding.text));
  return found.length === 0 && matches(entry.text) ? findings : found;
}

// A chip's name asks for its own findings, and not for those whose fix is to run on it.
function chipsNamedIn(query) {
  const words = setting("parts") ? [] : query.toLowerCase().split(/\s+/);
  return [...fields.get("chip")[0].options].map((option) => option.value).filter((chip) => chip && words.includes(chip));
}

function setHidden(node, isHidden) {
  if (node.hidden !== isHidden) node.hidden = isHidden;
}

function showKept(entry, kept) {
  const { article, findings } = entry;
  entry.isKept = kept.length > 0;
  if (findings.length === 1 || !entry.isKept) return;
  const keptSet = new Set(kept), fold = article.querySelector("details");
  for (const finding of findings) setHidden(finding.node, !keptSet.has(finding));
  fold.firstElementChild.textContent = shareText(kept.length, findings.length, "finding");
  if (kept.length < findings.length || entry.wasOpened) fold.open = entry.wasOpened = kept.length < findings.length;
}

function showEntries(group, limit = group.limit) {
  const kept = group.entries.filter((entry) => entry.isKept);
  const wanted = kept.slice(0, limit).map((entry) => entry.article), present = [...group.shown.children];
  group.more.hidden = kept.length <= limit;
  if (wanted.length === present.length && wanted.every((article, position) => article === present[position])) return;
  for (const article of present) group.waiting.append(article);
  for (const article of wanted) group.shown.append(article);
}

// Beside each choice, how many findings it would give under the other filters.
function showFacetCounts(counts) {
  for (const box of fields.get("kind")) box.parentNode.querySelector(".count").textContent = numberText(counts.kind.get(box.value) ?? 0);
  for (const name of ["chip", "file"]) {
    for (const option of fields.get(name)[0].querySelectorAll("[data-label]")) {
      const text = `${option.dataset.label} (${numberText(counts[name].get(option.value) ?? 0)})`;
      if (option.textContent !== text) option.textContent = text;
    }
  }
}

function filterFindings() {
  const query = setting("search").trim(), matches = searcher(query, setting("parts")), namedChips = chipsNamedIn(query);
  const chosen = { kind: setting("kind").split(","), chip: [setting("chip")], file: [setting("file")] };
  const facets = Object.keys(chosen), active = facets.filter(setting);
  const counts = Object.fromEntries(facets.map((name) => [name, new Map()]));

  function searched(entry) {
    if (namedChips.length && !namedChips.includes(entry.chip)) return [];
    return query ? searchEntry(entry, matches) : entry.findings;
  }

  function passes(finding, isCounted) {
    const failed = active.filter((name) => !finding[name].some((value) => chosen[name].includes(value)));
    const countedIn = isCounted ? facets.filter((name) => failed.every((other) => other === name)) : [];
    for (const name of countedIn) for (const value of finding[name]) counts[name].set(value, (counts[name].get(value) ?? 0) + 1);
    return failed.length === 0;
  }

  for (const group of groups) {
    group.kept = group.total = 0;
    for (const entry of group.entries) {
      const kept = searched(entry).filter((finding) => passes(finding, group.isCounted));
      showKept(entry, kept);
      group.kept += kept.length;
      group.total += entry.findings.length;
    }
    group.limit = ENTRIES_AT_ONCE;
    showEntries(group);
  }
  showFacetCounts(counts);
  showTotals(Boolean(query || active.length));
}

function showTotals(isFiltered) {
  const [main, ...folds] = groups;
  const sum = (name) => groups.filter((group) => group.isCounted).reduce((total, group) => total + group[name], 0);
  for (const fold of folds) {
    fold.node.hidden = fold.kept === 0;
    fold.node.querySelector("summary .count").textContent = shareText(fold.kept, fold.total, "finding");
    const holdsTheMatches = isFiltered && main.kept === 0;
    if (holdsTheMatches || fold.wasOpened) fold.node.open = fold.wasOpened = holdsTheMatches;
  }
  byId("finding-count").textContent = shareText(sum("kept"), sum("total"), "finding");
  byId("no-match").hidden = groups.some((group) => group.kept);
  byId("parts-hint").hidden = !setting("search").trim() || Boolean(setting("parts"));
}

function sortFindings() {
  for (const group of groups) {
    group.entries.sort(ENTRY_ORDERS[setting("sort")]);
    showEntries(group);
  }
}

// A link may lead to a finding that is filtered out, folded or on a later page.
function revealEntry(group, article) {
  const entry = group.entries.find((each) => each.article === article);
  if (!entry) return;
  if (!entry.isKept) assign(defaults(FINDING_FILTERS));
  if (group.node.matches("details")) group.node.open = true;
  if (article.parentNode !== group.shown) group.shown.append(article);
}

// A print has all that pass the filters.
function fitToPrint(isPrinting) {
  for (const group of groups) showEntries(group, isPrinting ? Infinity : group.limit);
}

for (const group of groups) {
  group.node.addEventListener("reveal", (event) => revealEntry(group, event.target));
  group.more.onclick = () => {
    const firstNew = group.limit;
    group.limit += 4 * ENTRIES_AT_ONCE;
    showEntries(group);
    group.shown.children[firstNew].focus();
  };
}
addEventListener("beforeprint", () => fitToPrint(true));
addEventListener("afterprint", () => fitToPrint(false));
matchMedia("print").addEventListener("change", (query) => fitToPrint(query.matches));
byId("clear-findings").onclick = () => change(defaults(FINDING_FILTERS));
watch(FINDING_FILTERS, filterFindings);
watch(["sort"], sortFindings);
