// A session at a glance: one line, with a tick where something stands out.

function drawStrips() {
  for (const strip of all(".strip")) {
    const length = Number(strip.dataset.length);
    const rows = all(":is(.call, .stop):not(.plain, .unknown), .prompt", strip.nextElementSibling);
    strip.hidden = !length;
    strip.replaceChildren(...rows.map((row) => tickFor(row, length)));
  }
}

function tickFor(row, length) {
  const isPrompt = row.matches(".prompt");
  const tick = document.createElement("a");
  tick.href = `#${row.id}`;
  tick.tabIndex = -1;
  tick.className = isPrompt ? "prompt" : row.querySelector(".badge").dataset.kind;
  tick.title = `${tick.className}: ${row.querySelector(".what").textContent.slice(0, 100)}`;
  tick.style.left = `${(100 * Math.max(row.dataset.n - (isPrompt ? 0 : 1), 0)) / length}%`;
  if (!isPrompt) tick.style.width = `calc(${100 / length}% - 1px)`;
  return tick;
}
