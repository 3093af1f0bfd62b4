"use strict";
// `nodes` lists each node before its descendants. The rows on the page are siblings, whatever their depth.
const { heading, classes, importances, promises, alarms, nodes } = JSON.parse(document.getElementById("data").textContent);
const LEVELS = 16; // of indentation, after which it starts again from the margin
const FIRST_ROWS = 60; // the most that are open at first
const STEPS = 30; // of a path, before the earlier ones are left out
const BEATEN = "not the best";
const COLOURS = ["#3f83e8", "#f08c2e", "#2fae7d", "#d9558f", "#8f6be0", "#d4b125", "#35b3c9", "#b0714a"];

const byId = (id) => document.getElementById(id);
const count = (n) => n.toLocaleString("en");
const colour = (k) => COLOURS[k] ?? `hsl(${(k * 137.5) % 360} 50% 55%)`;
const owners = new WeakMap();
let chosen;
let matches = []; // of the search, in the order of `nodes`

/** An element. Strings among its children become text, never markup. */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function styled(element, name, value) {
  element.style.setProperty(name, value);
  return element;
}

// So that right-to-left text cannot reorder a condition.
const isolated = (text) => Object.assign(make("bdi", "", text), { dir: "ltr" });
const classTag = (k) => styled(make("span", "tag outcome", isolated(classes[k])), "--colour", colour(k));
const cells = (tag, items) => make("tr", "", ...items.map((item) => make(tag, "", item)));
const table = (className, rows) => make("table", className, ...rows.map((row) => cells("td", row)));

/** Parts are [share, class]; one with no class has the bar's own colour. */
function bar(...parts) {
  const pieces = parts.map(([share, k]) => {
    const piece = styled(make("i"), "width", `${100 * share}%`);
    return k === undefined ? piece : styled(piece, "--colour", colour(k));
  });
  return make("span", "bar", ...pieces);
}

function test(node, exact) {
  const text = isolated((exact && node.exact) || node.test);
  return make("span", "", text, node.missing && make("span", "soft", " or missing"));
}

function condition(node, exact) {
  if (!node.parent) return make("span", "condition", isolated("All rows"));
  const element = make("span", "condition", isolated(node.parent.feature), " ");
  element.append(...test(node, exact).childNodes);
  return element;
}

function outcome(node) {
  if (!node.feature) return node.label !== null && classTag(node.label);
  return make("span", "soft outcome", "→ ", isolated(node.feature), !node.children.length && ", not shown");
}

function status(node) {
  if (!node.feature) return make("span", "status soft", bar([node.progress]), "not split");
  const tested = !node.beaten && (node.reason === "real gain" || node.reason === "gap");
  const verdict = make("span", tested ? "tested" : "untested", node.beaten ? BEATEN : node.reason);
  const n = node.n.toLocaleString("en", { notation: node.n < 1e4 ? "standard" : "compact" });
  return make("span", "status", verdict, make("span", "soft", `n = ${n}`));
}

function row(node) {
  if (!node.row) {
    const level = node.depth && ((node.depth - 1) % LEVELS) + 1;
    const branch = make(
      "span",
      "branch",
      styled(make("span", "rails"), "--level", level),
      make("span", "twisty"),
      node.depth > LEVELS && make("span", "tag level", count(node.depth)),
      condition(node),
      outcome(node),
    );
    const mix = bar(...node.mix.map(([k, share]) => [share, k]));
    const rare = make("span", "rare", ...(node.rare ? [isolated(classes[node.rare[0]]), node.rare[1]] : []));
    node.row = make("div", "row", branch, mix, rare, make("span", "reach", node.reach), status(node));
    Object.assign(node.row, { role: "treeitem", ariaLevel: node.depth + 1, tabIndex: -1 });
    branch.title = `${condition(node).textContent}, at depth ${count(node.depth)}`;
    owners.set(node.row, node);
  }
  if (node.children.length) node.row.ariaExpanded = Boolean(node.open);
  node.row.classList.toggle("match", Boolean(node.matches));
  return node.row;
}

/** The descendants of a node that show when it is open. */
function visible(top) {
  const found = [];
  for (let at = top.at + 1; at < top.end; at = nodes[at].open ? at + 1 : nodes[at].end) found.push(nodes[at]);
  return found;
}

function setOpen(node, open) {
  if (!node.children.length || Boolean(node.open) === open) return;
  node.open = open;
  const rows = document.createDocumentFragment();
  for (const below of visible(node)) rows.append(row(below)); // which also takes it off the page
  row(node);
  if (open) node.row.after(rows);
}

function openTo(depth) {
  for (const node of nodes) node.open = node.parent && node.depth < depth;
  byId("tree").replaceChildren(row(nodes[0]));
  setOpen(nodes[0], true);
  let shown = chosen ?? nodes[0];
  while (!shown.row?.isConnected) shown = shown.parent;
  choose(shown);
}

/** Open the way to a node, and choose it. */
function reveal(node) {
  let top;
  for (let above = node.parent; above; above = above.parent) if (!above.open) top = above;
  for (let above = node.parent; top && above !== top; above = above.parent) above.open = true;
  if (top) setOpen(top, true);
  choose(node);
  byId("tree").parentNode.scrollTop += node.row.getBoundingClientRect().top - innerHeight / 2; // not the host's page
}

/** What a search looks in: all that the node's row says, with every digit and value. */
function searched(node) {
  const branch = node.parent ? [node.test, node.exact].map((text) => text && `${node.parent.feature} ${text}`) : [];
  const rest = node.feature ? [`split on ${node.feature}`, node.reason] : [`class ${classes[node.label] ?? ""}`];
  return [...branch, ...rest, node.beaten && BEATEN].filter(Boolean).join("\n").toLowerCase();
}

function search() {
  const wanted = byId("search").value.trim().toLowerCase();
  for (const node of nodes) {
    node.matches = wanted && (wanted === `#${node.id}` || (node.searched ??= searched(node)).includes(wanted));
    if (node.row) row(node);
  }
  matches = nodes.filter((node) => node.matches);
  byId("found").textContent = wanted && "no match";
  goToMatch(0);
}

function goToMatch(at) {
  if (!matches.length) return;
  at = (at + matches.length) % matches.length;
  reveal(matches[at]);
  byId("found").textContent = `${count(at + 1)} of ${count(matches.length)}`;
}

function evidence(node) {
  const [words, numbers] = node.evidence;
  return [make("p", "", `${words[0].toUpperCase()}${words.slice(1)}.`), make("p", "soft", numbers)];
}

function splitDetails(node) {
  const counted = node.children.filter((child) => node.counts[child.id]);
  const branch = (child) => make("span", "", make("span", "soft", `#${child.id} `), test(child));
  const rows = counted.map((child) => [branch(child), ...node.counts[child.id].map(count)]);
  const names = [isolated(node.feature), ...node.shown.map(classTag), "others"];
  const counts = table("", rows);
  counts.prepend(cells("th", names.slice(0, rows[0]?.length)));
  const left = make("p", "soft", `The ${count(node.below)} nodes below are not in this view.`);
  return [
    make("h3", "", "Why it split"),
    ...evidence(node),
    table("facts", Object.entries(node.facts).map(([name, value]) => [make("span", "soft", name), value])),
    make("p", "", node.rival),
    ...(node.quality ? [make("h3", "", "On held-out rows"), make("p", node.beaten && "untested", node.quality)] : []),
    ...(rows.length ? [make("h3", "", "Examples counted"), make("div", "counts", counts)] : [left]),
  ];
}

function leafDetails(node) {
  const mix = node.mix.map(([k, share, text]) => [classTag(k), bar([share, k]), text]);
  return [
    make("h3", "", "Progress towards a split"),
    ...evidence(node),
    bar([node.progress]),
    ...(mix.length ? [make("h3", "", "Classes"), table("shares", mix)] : []),
  ];
}

function path(node) {
  const steps = [];
  for (; node.parent && steps.length < STEPS; node = node.parent) steps.push(make("li", "", condition(node, true)));
  if (node.parent) steps.push(make("li", "soft", `… ${count(node.depth)} earlier`));
  return steps.length ? [make("h3", "", "Path"), make("ol", "", ...steps.reverse())] : [];
}

function choose(node) {
  if (chosen) Object.assign(chosen.row, { ariaSelected: false, tabIndex: -1 });
  chosen = node;
  Object.assign(node.row, { ariaSelected: true, tabIndex: 0 });
  byId("details").replaceChildren(
    make("h2", "", ...(node.feature ? ["Split on ", isolated(node.feature)] : ["Leaf ", outcome(node)])),
    make("p", "soft", `Node ${node.id}, depth ${count(node.depth)}, ${node.reach} of rows`),
    ...(node.feature ? splitDetails(node) : leafDetails(node)),
    ...path(node),
  );
}

byId("tree").addEventListener("click", ({ target, detail }) => {
  const node = owners.get(target.closest(".row"));
  if (!node) return;
  if (target.closest(".twisty") || detail === 2) setOpen(node, !node.open);
  choose(node);
});

byId("tree").addEventListener("keydown", (event) => {
  const moves = {
    ArrowDown: () => owners.get(chosen.row.nextElementSibling),
    ArrowUp: () => owners.get(chosen.row.previousElementSibling),
    ArrowRight: () => (chosen.open ? chosen.children[0] : setOpen(chosen, true)),
    ArrowLeft: () => (chosen.open && chosen.children.length ? setOpen(chosen, false) : chosen.parent),
    Enter: () => setOpen(chosen, !chosen.open),
    Home: () => nodes[0],
    End: () => owners.get(byId("tree").lastElementChild),
  };
  if (!moves[event.key] || event.altKey || event.metaKey) return;
  event.preventDefault();
  choose(moves[event.key]() ?? chosen);
  chosen.row.focus();
});
byId("search").addEventListener("input", search);
byId("search").addEventListener("keydown", ({ key, shiftKey }) => {
  if (key !== "Enter") return;
  const before = matches.filter((node) => node.at < chosen.at).length;
  goToMatch(shiftKey ? before - 1 : before + Boolean(chosen.matches));
});
byId("expand").addEventListener("click", () => openTo(Infinity));
byId("collapse").addEventListener("click", () => openTo(1));

const latest = []; // by depth: the last node met
const widths = []; // by depth: how many nodes
nodes.forEach((node, at) => {
  Object.assign(node, { at, end: at + 1, children: [], parent: latest[node.depth - 1] });
  node.parent?.children.push(node);
  latest[node.depth] = node;
  widths[node.depth] = (widths[node.depth] ?? 0) + 1;
});
for (const node of nodes.toReversed()) node.end = node.children.at(-1)?.end ?? node.end;

["name", "size", "settings"].forEach((id, at) => byId(id).append(heading[at]));
document.title = `${heading[0]}: ${heading[1]}`;
const shares = importances.map(([name, share, text]) => [isolated(name), bar([share]), text]);
const paragraphs = (lines) => lines.map((line) => make("p", "", line));
for (const [title, parts] of [
  ["What is promised", paragraphs(promises)],
  ["Importance in the whole tree", shares.length ? [table("shares", shares)] : []],
  ["Drift alarms", paragraphs(alarms)],
]) {
  if (parts.length) byId("whole").append(make("h3", "", title), ...parts);
}
document.body.classList.toggle("has-rare", nodes.some((node) => node.rare));
styled(document.body, "--deepest", Math.min(widths.length - 1, LEVELS));
let depth = 0;
for (let rows = 1; rows + widths[depth + 1] <= FIRST_ROWS; ) rows += widths[++depth];
openTo(depth);
