// Only in `curt view`: a rule stays chosen while it is edited, though that changes its name.

const RULE_MENUS = ["rule", "change"];

/** The rules that a menu can choose from, each with its `file:line`. */
function rulesFor(name) {
  const cells = all(`td[data-menu="${name}"]`);
  return new Map(cells.map((cell) => [cell.dataset.choice, cell.nextElementSibling.textContent.trim()]));
}

/** The new rule on the same line or, if just one rule went and one came, that one. Else it was deleted. */
function successorOf(rule, before, after) {
  const gone = [...before.keys()].filter((each) => !after.has(each));
  const come = [...after.keys()].filter((each) => !before.has(each));
  if (gone.length === 1 && come.length === 1) return come[0];
  return come.find((each) => after.get(each) === before.get(rule)) ?? "";
}

/** Notes the rules on the page. Once it is renewed, the result chooses what has become of the chosen ones. */
function noteRules() {
  const earlier = new Map(RULE_MENUS.map((name) => [name, rulesFor(name)]));
  return () => {
    for (const menu of menus().filter(({ name, value }) => earlier.get(name)?.has(value))) {
      const now = rulesFor(menu.name);
      if (now.has(menu.value)) continue;
      const old = menu.selectedOptions[0];
      choose(menu, successorOf(menu.value, earlier.get(menu.name), now));
      old.remove();
      saveControls();
    }
  };
}
