// The address holds what the reader sees: the filters in its query, the open call in its fragment.

const parameter = (name) => new URL(location).searchParams.get(name) ?? "";

function addressedRow() {
  return document.getElementById(location.hash.slice(1))?.closest(".row") ?? null;
}

function saveControls() {
  const address = new URL(location);
  for (const [name, value] of readControls()) {
    if (value) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  history.replaceState(history.state, "", address);
}

function setCurrent(row) {
  const address = new URL(location);
  address.hash = row?.id ?? "";
  for (const name of ["mark", "line"]) address.searchParams.delete(name); // they were of the row before
  history.replaceState(history.state, "", address);
  highlight(row);
}

/** Names the words to mark in the next row. In a file, a link with a query would load it anew. */
function setMark(words) {
  const address = new URL(location);
  if (words) address.searchParams.set("mark", words);
  else address.searchParams.delete("mark");
  history.replaceState(history.state, "", address);
}

function highlight(row) {
  for (const other of all(".current")) other.classList.remove("current");
  row?.classList.add("current");
  if (row?.matches("main :is(.call, .stop)")) quotePrompt(row);
}

/** The prompt that led to a call may be far above it, while the next one is in view. */
function quotePrompt(row) {
  let prompt = row.previousElementSibling;
  while (prompt && !prompt.matches(".prompt")) prompt = prompt.previousElementSibling;
  if (!prompt || prompt === row.previousElementSibling || row.querySelector(".cause")) return;
  const quote = Object.assign(document.createElement("a"), { className: "cause", href: `#${prompt.id}` });
  const label = Object.assign(document.createElement("b"), { textContent: "After the prompt" });
  quote.append(label, " ", prompt.querySelector(".what").textContent);
  row.querySelector(".body").prepend(quote);
}

function followAddress() {
  const row = addressedRow();
  if (row?.matches("details")) row.open = true;
  setControls(new URLSearchParams(location.search));
  applyFilters(row);
  highlight(row);
  for (const dialog of all("dialog[open]")) if (!dialog.contains(row)) dialog.close();
  if (!row) return;
  if (row.closest("dialog")) openExcerpt(row.closest("dialog"), row);
  row.querySelector("summary")?.focus({ preventScroll: true });
  bringIntoView(row);
}

/** A dialog holds the calls around all of a session's findings. This shows those of one. */
function openExcerpt(dialog, found) {
  const isNear = (row) => Math.abs(row.dataset.n - found.dataset.n) <= dialog.dataset.around;
  let prompt = null;
  for (const row of all(".row", dialog)) {
    row.hidden = row.matches(".prompt") || !isNear(row);
    if (row.matches(".prompt")) prompt = row;
    else if (!row.hidden && prompt) prompt.hidden = false;
    if (row.matches("details")) row.open = row === found;
  }
  if (!dialog.open) dialog.showModal();
}

function bringIntoView(row) {
  const dialog = row.closest("dialog");
  if (dialog) return showExcerpt(dialog, row);
  const above = row.previousElementSibling;
  (above?.matches(".prompt:not([open])") && row.matches(".call") ? above : row).scrollIntoView();
  requestAnimationFrame(() => showMark(row)); // the browser's own jump comes first
}

/** Centres the sought mark in its block. The page moves only if the mark is then still out of view. */
function showMark(row) {
  const mark = row.querySelector(".sought");
  if (!mark) return;
  const top = (element) => element.getBoundingClientRect().top;
  const block = mark.closest("pre");
  if (block) block.scrollTop += top(mark) - top(block) - block.clientHeight / 2;
  if (top(mark) > innerHeight * 0.8) scrollBy(0, top(mark) - innerHeight / 2);
}

function showExcerpt(dialog, row) {
  // An excerpt is shown from its start, where there is room. The browser's own jump comes first.
  requestAnimationFrame(() => {
    dialog.scrollTop = 0;
    (row.querySelector("summary") ?? row).scrollIntoView({ block: "nearest" });
    row.querySelector(".sought")?.scrollIntoView({ block: "center" });
  });
}
