// Only in `curt view`: the page asks for news of itself, and takes them in where it stands.

const PAUSE_MS = location.pathname.endsWith("/replay") ? 150 : 700; // there, someone waits for each save
const PATIENCE_MS = 600;
const CONTAINERS = "header, main, section, .rows, table, tbody, ol, form, form select, .facets, .chip";
const servedAs = new WeakMap();
let hasCutTexts = false;
let wake = () => {};

/** Notes each element as it was served. The reader and the other scripts change them later. */
function remember(parent) {
  for (const child of parent.children) {
    const isContainer = child.matches(CONTAINERS);
    servedAs.set(child, child.cloneNode(!isContainer).outerHTML);
    if (isContainer) remember(child);
  }
}

/** What has not changed is not touched, so it keeps its focus, selection and scrolling. */
function merge(parent, fresh) {
  const unused = Map.groupBy(parent.children, (child) => servedAs.get(child));
  const wanted = [...fresh.children].map((child) => {
    const old = unused.get(servedAs.get(child))?.shift();
    if (old?.matches(CONTAINERS)) merge(old, child);
    return old ?? child;
  });
  for (const child of [...unused.values()].flat()) child.remove();
  let next = parent.firstElementChild;
  for (const child of wanted) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

function renew(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const opened = all("details[open][id]").map((each) => each.id);
  const [hadRow, hadControls, focused] = [addressedRow(), searchBox(), document.activeElement];
  const isNews = document.body.dataset.version && fresh.body.dataset.part === document.body.dataset.part;
  const followsEnd = isNews && isAtEnd() && document.querySelector(".story") && !filterInUse();
  const returnToPlace = notePlace();
  const followRules = noteRules();
  remember(fresh.body);
  merge(document.body, fresh.body);
  document.title = fresh.title;
  Object.assign(document.body.dataset, fresh.body.dataset);
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  pinPart();
  if (searchBox() !== hadControls) setControls(new URLSearchParams(location.search));
  followRules();
  surveyRows();
  drawStrips();
  if (!hadRow && addressedRow()) return followAddress();
  applyFilters(addressedRow());
  highlight(addressedRow());
  if (!focused.isConnected) twinOf(focused)?.focus({ preventScroll: true });
  if (followsEnd) scrollTo(0, document.body.scrollHeight);
  else returnToPlace();
}

/** The element that stands for one which was served anew. */
function twinOf(old) {
  const identity = (element) => [element.closest("[id]")?.id, element.getAttribute("href"), element.textContent.slice(0, 8)].join();
  return all(old.tagName).find((element) => identity(element) === identity(old));
}

function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

const filterInUse = () => all(".facets :focus, form :focus").find(isInView);

/** Notes where the reader's control or call is. The result puts it back there, whatever has grown above it. */
function notePlace() {
  const held = filterInUse() ?? all("main .current").find(isInView);
  const top = held?.getBoundingClientRect().top;
  return () => {
    const now = held?.isConnected ? held : document.getElementById(held?.id);
    if (now?.checkVisibility()) scrollBy(0, now.getBoundingClientRect().top - top);
    if (now && now !== held) showMark(now);
  };
}

const isAtEnd = () => scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 8;

/** The address names the part on view, so that it stays the same as its list grows. */
function pinPart(part = document.body.dataset.part) {
  const address = new URL(location);
  if (!part || !searchBox()) return;
  address.searchParams.delete("call");
  address.searchParams.set("part", part);
  history.replaceState(history.state, "", address);
}

/** Filters work on the rows that are here, so whoever reaches for them gets all the rows. */
function fetchAllRows() {
  if (!document.querySelector(".pager") || !searchBox()) return;
  pinPart("1-");
  wake();
}

/** `#SESSION:N` leads to its row, though the id is only the start of one, or the row is not here. */
function seekAddressedRow() {
  const [, session, place] = location.hash.match(/^#([^:]+):(\w+)$/) ?? [];
  if (!session || addressedRow()) return;
  const here = document.querySelector(".story")?.dataset.session;
  if (!here && !document.querySelector(".sessions")) return fetchAllRows();
  const address = new URL(location);
  if (!here?.startsWith(session)) return location.replace(`./session?id=${session}${address.hash}`);
  address.hash = here + place;
  history.replaceState(history.state, "", address);
  if (addressedRow()) return followAddress();
  if (!/^\d+$/.test(place)) return fetchAllRows();
  address.searchParams.delete("part");
  address.searchParams.set("call", place);
  history.replaceState(history.state, "", address);
  wake();
}

function tell(status) {
  document.getElementById("status").textContent = status;
}

async function askForNews() {
  const asked = new URL(location);
  // The server sends the whole of a text whose cut hides what is searched for. Else it need not know.
  hasCutTexts ||= document.querySelector(".cut") !== null;
  if (!hasCutTexts) asked.searchParams.delete("find");
  const slow = setTimeout(tell, PATIENCE_MS, "Updating…");
  try {
    const answer = await fetch(asked, { headers: { "Curt-Version": document.body.dataset.version || "none" } });
    const html = await answer.text();
    if (answer.status === 403) throw new TypeError("another viewer has this port");
    const isStillWanted = asked.searchParams.get("part") === new URL(location).searchParams.get("part");
    if (html && isStillWanted) renew(html);
    tell("");
    return isStillWanted && document.body.dataset.version !== "";
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    tell("curt view has stopped, so this page is no longer kept up to date.");
    return true;
  } finally {
    clearTimeout(slow);
  }
}

/** Slow answers in a row make for a longer pause, so that a growing session does not hog the machine. */
async function keepUpToDate() {
  let tookBefore = 0;
  for (;;) {
    const start = performance.now();
    const isSettled = document.hidden || (await askForNews());
    if (!isSettled) continue;
    const took = performance.now() - start;
    await new Promise((resolve) => {
      wake = resolve;
      setTimeout(resolve, Math.max(PAUSE_MS, Math.min(took, tookBefore, 5000)));
    });
    tookBefore = took;
  }
}

// This runs before page.js has touched anything, since its file comes first.
addEventListener("DOMContentLoaded", () => {
  remember(document.body);
  pinPart();
  if (readControls().some(([name]) => new URL(location).searchParams.has(name))) fetchAllRows();
  seekAddressedRow();
  addEventListener("hashchange", seekAddressedRow);
  addEventListener("input", () => hasCutTexts && wake());
  addEventListener("focusin", ({ target }) => target.closest(".bar, .facets, .shortcut") && fetchAllRows());
  addEventListener("click", ({ target }) => target.closest(".facets, .shortcut") && fetchAllRows());
  addEventListener("change", ({ target }) => target.matches("form select") && target.form.requestSubmit());
  addEventListener("visibilitychange", () => wake());
  setTimeout(keepUpToDate);
});
