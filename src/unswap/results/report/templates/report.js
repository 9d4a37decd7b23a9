// Users' text only ever enters the page as text nodes.
const byId = (id) => document.getElementById(id);
const examples = JSON.parse(byId("data").textContent);
const FIRST_SHOWN = 25;
const MORE_SHOWN = 100;
const LONGEST_EDIT = 200;
let shown = FIRST_SHOWN;

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

function spelledOut(word) {
  return word.replace(/[\p{Cf}\u{E0100}-\u{E01EF}]/gu, (invisible) => `<U+${invisible.codePointAt(0).toString(16).toUpperCase()}>`);
}

// Pages of padding would push the payload out of sight.
function shortened(edit) {
  const characters = [...edit];
  if (characters.length <= LONGEST_EDIT) return edit;
  return `${characters.slice(0, LONGEST_EDIT).join("")} [and ${characters.length - LONGEST_EDIT} more characters] `;
}

// A piece is [old, edited], with null for a piece that stayed.
const original = (pieces) => pieces.map(([old, edited]) => (edited === null ? old : old && element("del", old)));
const attacked = (pieces) => pieces.map(([old, edited]) => (edited === null ? old : element("ins", spelledOut(shortened(edited)))));

function heading(example) {
  const isMisread = example.predicted && example.predicted !== example.label;
  const labels = isMisread ? `${example.label} \u2192 ${example.predicted}` : example.label;
  const facts = [`row ${example.row}`, labels, example.note].filter(Boolean).join(" \u00b7 ");
  return element("p", element("b", example.tags.join(", ")), ` \u00b7 ${facts}`);
}

function card(example) {
  const list = element("dl");
  const add = (title, ...content) => list.append(element("dt", title), element("dd", ...content));
  if (example.first !== null) add("First sentence", example.first);
  add("Original", ...original(example.pieces));
  if (example.pieces.length > 1) add("Attacked", ...attacked(example.pieces));
  if (example.bare) {
    const verdict = example.bare.correct ? "  (right again)" : "  (still wrong)";
    add("Bare attack", ...attacked(example.bare.pieces));
    add("Repaired", example.bare.repaired, element("b", verdict));
  }
  return element("article", heading(example), list);
}

function searchableText(example) {
  const before = example.pieces.map(([old]) => old).join("");
  const after = example.pieces.map(([old, edited]) => edited ?? old).join("");
  return [before, after, example.first, example.label, example.note, example.bare?.repaired].join("\n").toLowerCase();
}

function matches(example, tag, words) {
  if (tag && !example.tags.includes(tag)) return false;
  if (!words) return true;
  example.searchable ??= searchableText(example);
  return example.searchable.includes(words);
}

function draw() {
  const tag = byId("kind").value;
  const words = byId("search").value.toLowerCase();
  const found = examples.filter((example) => matches(example, tag, words));
  byId("examples").replaceChildren(...found.slice(0, shown).map(card));
  byId("count").textContent = `${found.length} of ${examples.length}`;
  byId("more").hidden = found.length <= shown;
}

function filter() {
  shown = FIRST_SHOWN;
  draw();
}

function showMore() {
  shown += MORE_SHOWN;
  draw();
}

for (const tag of new Set(examples.flatMap((example) => example.tags))) {
  byId("kind").append(element("option", tag));
}
byId("search").oninput = filter;
byId("kind").onchange = filter;
byId("more").onclick = showMore;
draw();
