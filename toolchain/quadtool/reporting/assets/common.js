// Strings become text nodes, never markup, so a name from a user's file cannot be anything else.
function element(tag, properties, ...children) {
  const { style, ...rest } = typeof properties === "string" ? { className: properties } : properties;
  const result = Object.assign(document.createElement(tag), rest);
  Object.assign(result.style, style);
  result.append(...children.flat().filter(Boolean));
  return result;
}

// A Table of model.py, as an object of columns with their `length`.
function decoded({ columns, kind, data }) {
  const text = atob(data), bytes = new Uint8Array(text.length);
  for (let k = 0; k < text.length; k++) bytes[k] = text.charCodeAt(k);
  const values = new (kind === "i2" ? Int16Array : Float32Array)(bytes.buffer);
  const names = columns.split(" "), length = values.length / names.length;
  const entries = names.map((name, k) => [name, values.subarray(k * length, (k + 1) * length)]);
  return { ...Object.fromEntries(entries), length };
}

// The last index whose time has come, or -1. The allowance is for times that were stored as float32.
function indexAt(times, time) {
  let low = 0, high = times.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] <= time + 1e-4) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

// Columns at a time, between the rows on either side.
function between(table, time, names) {
  const k = Math.max(indexAt(table.t, time), 0), next = Math.min(k + 1, table.length - 1);
  const share = clamp((time - table.t[k]) / (table.t[next] - table.t[k]) || 0, 0, 1);
  return [...names].map((name) => table[name][k] + share * (table[name][next] - table[name][k]));
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const range = (count) => Array.from({ length: count }, (_, k) => k);
const rowOf = (table, k, prefix = "") => [table[prefix + "x"][k], table[prefix + "y"][k], table[prefix + "z"][k]];
const plus = (a, b, factor = 1) => a.map((value, k) => value + factor * b[k]);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const atDepth = ([x, y], z) => [x, y, z];
const spellAt = (spells, time) => spells.findLast((spell) => spell.begin <= time + 1e-4 && time <= spell.end);

function rotated([w, ...axis], vector) {
  const twice = cross(axis, vector).map((value) => 2 * value);
  return plus(plus(vector, twice, w), cross(axis, twice));
}

// Rows are {cells, level}; those with an `open` can be clicked.
function listingCard(title, heads, rows) {
  const lines = rows.map(({ cells, level, open, flight }) => {
    const line = element("tr", level, cells.map((cell) => element("td", "", cell)));
    if (open) Object.assign(line, { tabIndex: 0, onclick: open, onkeydown: (key) => key.key === "Enter" && open() });
    if (open && flight !== undefined) line.dataset.flight = flight;
    return line;
  });
  const head = element("thead", "", element("tr", "", heads.map((text) => element("th", "", text))));
  const table = element("table", "", head, element("tbody", "", lines));
  return element("div", "card", element("h3", "", title), element("div", "rows", table));
}

function figureCards(figures) {
  const card = ({ name, value, note }) =>
    element("div", "card", element("small", "", name), element("b", "", value), element("small", "", note));
  return element("div", "figures", figures.map(card));
}

function verdictLine({ text, level }, before = "", after = "") {
  return element("p", `verdict ${level}`, before, element("b", "", text), after);
}
