// Finding words and phrases in a row, and marking them.

const SEARCHED = ".tool, .what, .remarks, .said, pre, td";
const rowTexts = new WeakMap();

/** A pattern for each word and each quoted phrase. Phones type curly quotes. */
function parseSearch(text) {
  return [...text.matchAll(/["“”]([^"“”]*)["“”]?|\S+/g)]
    .map(([word, phrase]) => (phrase ?? word).trim())
    .filter(Boolean)
    .map((term) => new RegExp(term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+"), "i"));
}

const searchedText = (element) => all(SEARCHED, element).map((part) => part.textContent).join("\n");

function textOf(row) {
  if (!rowTexts.has(row)) rowTexts.set(row, searchedText(row));
  return rowTexts.get(row);
}

function clearMarks(within) {
  for (const hit of all(".hit", within)) hit.remove();
  const parents = new Set();
  for (const mark of all("mark", within)) {
    parents.add(mark.parentNode);
    mark.replaceWith(mark.textContent);
  }
  for (const parent of parents) parent.normalize();
}

/** Marks what shows of a row. A closed one quotes its first match, if that is out of sight. */
function markRow(row) {
  const typed = searchTerms();
  const linked = row === addressedRow() ? parseSearch(parameter("mark")) : [];
  const terms = typed.length ? typed : linked;
  clearMarks(row);
  if (!terms.length) return;
  const closed = row.matches("details:not([open])") ? row.querySelector("summary") : null;
  const unseen = closed && terms.find((term) => !term.test(searchedText(closed)));
  if (unseen) quoteMatch(closed, textOf(row), unseen);
  const pattern = new RegExp(`(${terms.map((term) => term.source).join("|")})`, "i");
  for (const part of all(`${SEARCHED}, .hit`, closed ?? row)) markText(part, pattern);
  if (terms === linked) markOnLine(row, ...parameter("line").split(":").map(Number))?.classList.add("sought");
}

/** The first mark on a line of one of the row's blocks, both counted from 1, or else the row's first. */
function markOnLine(row, blockNumber, line) {
  const block = all("pre, .said", row)[blockNumber - 1] ?? row.querySelector("pre:has(mark)") ?? row;
  const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
  let reached = 1;
  while (walker.nextNode()) {
    const { data, parentElement } = walker.currentNode;
    reached += data.split("\n").length - 1;
    if (reached >= line && parentElement.matches("mark")) return parentElement;
  }
  return block.querySelector("mark");
}

function quoteMatch(summary, text, term) {
  const at = text.search(term);
  if (at < 0) return;
  const hit = document.createElement("span");
  hit.className = "hit";
  hit.textContent = `…${text.slice(Math.max(at - 20, text.lastIndexOf("\n", at) + 1), at + 160)}`;
  summary.append(hit);
}

function markText(element, pattern) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes.filter((each) => pattern.test(each.data))) {
    const marked = document.createDocumentFragment();
    node.data.split(pattern).forEach((piece, at) => {
      marked.append(at % 2 ? Object.assign(document.createElement("mark"), { textContent: piece }) : piece);
    });
    node.replaceWith(marked);
  }
}
