"use strict";
// The scripts of this folder are joined into one, in the order that rendering.py gives.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// A browser can refuse a page its storage. The theme then lasts until the page is left.
function restoreTheme() {
  try {
    document.documentElement.style.colorScheme = localStorage.getItem("curt-theme") ?? "";
  } catch {}
}

function switchTheme() {
  const style = document.documentElement.style;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || preferred) === "dark" ? "light" : "dark";
  try {
    localStorage.setItem("curt-theme", style.colorScheme);
  } catch {}
}
