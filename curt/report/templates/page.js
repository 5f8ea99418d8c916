"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];
const rows = all(".row");
const ticks = new Map(all(".strip a").map((tick) => [tick.hash.slice(1), tick]));
const texts = new Map();

function textOf(row) {
  if (!texts.has(row)) texts.set(row, row.textContent.toLowerCase());
  return texts.get(row);
}

function filter() {
  const words = document.querySelector("input[type=search]").value.toLowerCase().match(/\S+/g) ?? [];
  const unticked = new Set(all(".chip input:not(:checked)").map((box) => box.value));
  const choices = all("select").filter((select) => select.value);
  for (const row of rows) {
    row.hidden =
      unticked.has(row.dataset.kind) ||
      choices.some((select) => row.dataset[select.dataset.filter] !== select.value) ||
      words.some((word) => !textOf(row).includes(word));
    if (ticks.has(row.id)) ticks.get(row.id).hidden = row.hidden;
  }
  for (const section of all("section")) section.hidden = !section.querySelector(".row:not([hidden])");
  const shown = rows.filter((row) => !row.hidden).length;
  document.querySelector("output").value = shown < rows.length ? `${shown} of ${rows.length}` : "";
  document.getElementById("nothing").hidden = shown > 0;
}

function openTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

function switchTheme() {
  const style = document.documentElement.style;
  const wasDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = wasDark ? "light" : "dark";
}

let typing;
document.querySelector("nav")?.addEventListener("input", () => {
  clearTimeout(typing);
  if (rows.length < 1000) filter();
  else typing = setTimeout(filter, 200); // a long page is laid out once a word, not once a letter
});
document.getElementById("theme").addEventListener("click", switchTheme);
addEventListener("hashchange", openTarget);
openTarget();
