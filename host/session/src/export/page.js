// @ts-check
// Shows the branch that the address names, and filters the outline. It never creates markup.

const articles = [...document.querySelectorAll("article")];
const links = [...document.querySelectorAll("nav a")].filter((link) => link instanceof HTMLAnchorElement);
const search = input("search");
const showTools = input("show-tools");
const unfold = input("unfold");

/** @type {Map<number, number>} The newest child of each entry. */
const newestChild = new Map();
for (const node of articles.keys()) newestChild.set(parentOf(node), node);

/** @param {string} id @returns {HTMLInputElement} */
function input(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/** @param {number} node @returns {number} The entry before it on its branch, or -1. */
function parentOf(node) {
  return Number(articles[node]?.dataset.parent ?? -1);
}

/** @param {string} hash Such as `#e12`. @returns {number} */
function nodeOf(hash) {
  return hash.startsWith("#e") ? Number(hash.slice(2)) : -1;
}

/** Shows the way to an entry, and its newest continuation. @param {number} node */
function showBranchOf(node) {
  const branch = new Set();
  for (let above = node; above >= 0; above = parentOf(above)) branch.add(above);
  for (let below = node; below >= 0; below = newestChild.get(below) ?? -1) branch.add(below);
  for (const [index, article] of articles.entries()) article.hidden = !branch.has(index);
  for (const link of links) link.classList.toggle("current", branch.has(nodeOf(link.hash)));
}

function followAddress() {
  const node = nodeOf(location.hash);
  const article = articles[node];
  if (!article) return;
  if (article.hidden) showBranchOf(node);
  for (const link of links) link.ariaCurrent = link.hash === location.hash ? "true" : null;
  article.scrollIntoView();
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const link of links) {
    const text = words.length > 0 ? (articles[nodeOf(link.hash)]?.textContent ?? "").toLowerCase() : "";
    link.hidden = !words.every((word) => text.includes(word));
  }
}

addEventListener("hashchange", followAddress);
search.addEventListener("input", filter);
showTools.addEventListener("change", () =>
  document.body.classList.toggle("without-tools", !showTools.checked),
);
unfold.addEventListener("change", () => {
  for (const details of document.querySelectorAll("details")) details.open = unfold.checked;
});
followAddress();
