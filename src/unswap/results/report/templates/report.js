// Users' text only ever enters the page as text nodes.
const byId = (id) => document.getElementById(id);
const examples = JSON.parse(byId("data").textContent);
const PAGE = 25;
let shown = PAGE;

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

const spelledOut = (word) => word.replace(/\p{Cf}/gu, (c) => `<U+${c.codePointAt(0).toString(16).toUpperCase()}>`);
const original = (pieces) => pieces.map(([old, made]) => (made === null ? old : element("del", old)));
const attacked = (pieces) => pieces.map(([old, made]) => (made === null ? old : element("ins", spelledOut(made))));

function card(example) {
  const lines = example.first === null ? [] : [["First sentence", example.first]];
  lines.push(["Original", ...original(example.pieces)]);
  if (example.pieces.length > 1) lines.push(["Attacked", ...attacked(example.pieces)]);
  if (example.bare) {
    lines.push(["Bare attack", ...attacked(example.bare.pieces)]);
    lines.push(["Repaired", example.bare.repaired, element("b", example.bare.correct ? "  (right again)" : "  (still wrong)")]);
  }
  const moved = example.predicted && example.predicted !== example.label ? ` \u2192 ${example.predicted}` : "";
  const facts = [`row ${example.row}`, example.label + moved, example.note].filter(Boolean).join(" \u00b7 ");
  const list = element("dl", ...lines.flatMap(([name, ...content]) => [element("dt", name), element("dd", ...content)]));
  return element("article", element("p", element("b", example.tags.join(", ")), ` \u00b7 ${facts}`), list);
}

function haystack(example) {
  const sides = [0, 1].map((side) => example.pieces.map((piece) => piece[side] ?? piece[0]).join(""));
  return (example.haystack ??= [...sides, example.first, example.label, example.note, example.bare?.repaired].join("\n").toLowerCase());
}

function draw() {
  const wanted = byId("search").value.toLowerCase();
  const kind = byId("kind").value;
  const found = examples.filter((e) => (!kind || e.tags.includes(kind)) && (!wanted || haystack(e).includes(wanted)));
  byId("examples").replaceChildren(...found.slice(0, shown).map(card));
  byId("count").textContent = `${found.length} of ${examples.length}`;
  byId("more").hidden = found.length <= shown;
}

byId("kind").append(...[...new Set(examples.flatMap((e) => e.tags))].map((tag) => element("option", tag)));
byId("search").oninput = byId("kind").onchange = () => { shown = PAGE; draw(); };
byId("more").onclick = () => { shown += 4 * PAGE; draw(); };
draw();
