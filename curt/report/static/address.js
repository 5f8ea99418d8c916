// The address holds what the reader sees: the filters in its query, the open call in its fragment.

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
  history.replaceState(history.state, "", address);
  highlight(row);
}

function highlight(row) {
  for (const other of all(".current")) other.classList.remove("current");
  row?.classList.add("current");
}

function followAddress() {
  const row = addressedRow();
  setControls(new URLSearchParams(location.search));
  applyFilters(row);
  highlight(row);
  for (const dialog of all("dialog[open]")) if (!dialog.contains(row)) dialog.close();
  if (!row) return;
  if (row.matches("details")) row.open = true;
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
  if (!dialog) return row.scrollIntoView();
  // An excerpt is shown from its start, where there is room. The browser's own jump comes first.
  requestAnimationFrame(() => {
    dialog.scrollTop = 0;
    (row.querySelector("summary") ?? row).scrollIntoView({ block: "nearest" });
  });
}
