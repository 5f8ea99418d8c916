// The controls, and which rows they leave in view.

const searchBox = () => document.querySelector(".bar input");
const chips = () => all(".chip input");
const menus = () => all(".facets select");
const listedRows = () => all("main .row");
const kindsOf = (row) => row.dataset.kinds?.split(" ") ?? [];
const valuesOf = (row, name) => row.dataset[name]?.split("\n") ?? [];
const searchTerms = () => parseSearch(searchBox()?.value ?? "");

/** Gives the chips their counts and the menus their choices, from the rows that are there. */
function surveyRows() {
  const rows = listedRows();
  const kinds = rows.flatMap(kindsOf);
  for (const chip of chips()) {
    const listed = kinds.filter((kind) => kind === chip.value).length;
    const total = Number(chip.nextElementSibling.dataset.total ?? listed);
    const counts = listed < total ? [listed, total] : [listed];
    chip.nextElementSibling.textContent = counts.map((each) => each.toLocaleString("en")).join(" of ");
    const isElsewhere = total > 0 && chip.value !== "allow" && document.querySelector(".pager");
    chip.parentElement.hidden = !listed && !isElsewhere && !chip.checked;
  }
  for (const menu of menus()) {
    const values = new Set(rows.flatMap((row) => valuesOf(row, menu.name)));
    for (const value of [...values].sort((a, b) => a.localeCompare(b, "en", { numeric: true }))) offer(menu, value);
    menu.hidden = !menu.value && values.size < (menu.name === "by" ? 2 : 1);
  }
}

function offer(menu, value) {
  if (![...menu.options].some((option) => option.value === value)) menu.add(new Option(value, value));
}

function choose(menu, value) {
  offer(menu, value);
  if (menu.value !== value) menu.value = value; // or an open menu would jump back
  if (value) menu.hidden = false;
}

/** The controls' state, as the parameters of an address. */
function readControls() {
  const only = chips().filter((chip) => chip.checked).map((chip) => chip.value);
  const chosen = menus().map((menu) => [menu.name, menu.value]);
  return searchBox() ? [["find", searchBox().value], ["only", only.join(" ")], ...chosen] : [];
}

function setControls(parameters) {
  if (searchBox()) searchBox().value = parameters.get("find") ?? "";
  const only = parameters.get("only")?.split(" ") ?? [];
  for (const chip of chips()) {
    chip.checked = only.includes(chip.value);
    if (chip.checked) chip.parentElement.hidden = false;
  }
  for (const menu of menus()) choose(menu, parameters.get(menu.name) ?? "");
}

// Rows are marked as they come into view, since a search for one letter finds them all.
const marker = new IntersectionObserver((changes) => {
  for (const { target } of changes.filter((change) => change.isIntersecting)) {
    marker.unobserve(target);
    markRow(target);
  }
}, { rootMargin: "100%" });

/** Hides the rows that do not match, but for `kept`, which a link has led to. */
function applyFilters(kept) {
  if (!searchBox()) return;
  const terms = searchTerms();
  const only = chips().filter((chip) => chip.checked).map((chip) => chip.value);
  const chosen = menus().filter((menu) => menu.value).map((menu) => [menu.name, menu.value]);
  const matches = (row) =>
    (!only.length || kindsOf(row).some((kind) => only.includes(kind))) &&
    chosen.every(([name, value]) => valuesOf(row, name).includes(value)) &&
    terms.every((term) => term.test(textOf(row)));

  const rows = listedRows();
  const found = new Set(rows.filter(matches));
  const shown = new Set([...found, kept]);
  let prompt = null;
  for (const row of rows) {
    if (row.matches(".prompt")) prompt = row;
    else if (shown.has(row) && prompt?.parentElement === row.parentElement) shown.add(prompt);
  }
  marker.disconnect();
  clearMarks(document.querySelector("main"));
  for (const row of rows) row.hidden = !shown.has(row);
  if (terms.length) for (const row of found) marker.observe(row);
  else if (addressedRow()) markRow(addressedRow());
  reportMatches(found.size, terms.length + only.length + chosen.length > 0);
}

function reportMatches(number, isFiltering) {
  document.body.classList.toggle("filtering", isFiltering);
  for (const section of all("main section")) {
    section.hidden = isFiltering && !section.querySelector(".row:not([hidden])");
  }
  const matches = `${number.toLocaleString("en")} ${number === 1 ? "match" : "matches"}`;
  document.querySelector(".bar output").value = isFiltering ? matches : "";
  document.getElementById("clear").hidden = !isFiltering;
  document.getElementById("nothing").hidden = !isFiltering || number > 0;
}
