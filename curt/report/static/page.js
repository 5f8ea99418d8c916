// What the reader does, and what follows from it.

const MANY_ROWS = 1000;
let typing;

function filtersChanged() {
  saveControls();
  applyFilters(null);
  const row = addressedRow();
  if (row?.hidden) setCurrent(null);
  else if (row) bringIntoView(row);
}

function onInput({ target }) {
  if (!target.closest(".bar, .facets")) return;
  clearTimeout(typing);
  if (target !== searchBox() || listedRows().length < MANY_ROWS) filtersChanged();
  else typing = setTimeout(filtersChanged, 200); // a long page is laid out once a word, not once a letter
}

const CLICKS = {
  "#theme": switchTheme,
  "dialog .close": (button) => button.closest("dialog").close(),
  "#clear"() {
    setControls(new URLSearchParams());
    searchBox().focus({ preventScroll: true });
    filtersChanged();
  },
  ".shortcut"(button) {
    setControls(new URLSearchParams({ [button.dataset.filter]: button.value }));
    setCurrent(null);
    filtersChanged();
    document.querySelector("main").scrollIntoView();
  },
  ".row > summary"({ parentElement: row }) {
    if (!row.open) setCurrent(row); // a click comes before the toggle, from the keyboard too
    else if (row === addressedRow()) setCurrent(null);
  },
  a(link) {
    if (link.matches("[data-mark]")) setMark(link.dataset.mark);
    if (link.href === location.href) followAddress(); // no event tells of a move to the same place
  },
  ".finding"(finding) {
    if (getSelection().isCollapsed) finding.querySelector("a.to-call")?.click();
  },
};

function onClick({ target }) {
  const selector = Object.keys(CLICKS).find((each) => target.closest(each));
  if (selector) CLICKS[selector](target.closest(selector));
}

function onToggle({ target }) {
  if (target.matches("main .row")) markRow(target);
}

function onClose({ target }) {
  if (!target.open && target.contains(addressedRow())) setCurrent(null);
}

restoreTheme();
addEventListener("DOMContentLoaded", () => {
  surveyRows();
  drawStrips();
  followAddress();
  addEventListener("popstate", followAddress);
  addEventListener("input", onInput);
  addEventListener("click", onClick);
  addEventListener("toggle", onToggle, true); // these two do not bubble
  addEventListener("close", onClose, true);
});
