// Text becomes a text node and nothing else: names, comments and errors come from Hive.

const SVG = "http://www.w3.org/2000/svg";
const isShown = (value) => value !== null && value !== undefined && value !== false;
const nodesOf = (children) =>
  children
    .flat(Infinity)
    .filter(isShown)
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) if (isShown(value)) node.setAttribute(name, value);
  node.append(...nodesOf(children));
  return node;
}

export const byId = (id) => document.getElementById(id);
export const element = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
export const shape = (tag, attributes, ...children) => fill(document.createElementNS(SVG, tag), attributes, children);
export const badge = (tone, text) => element("span", { class: `badge ${tone}` }, text);
export const quiet = (text) => element("div", { class: "quiet" }, text);
export const empty = (text) => element("p", { class: "empty" }, prose(text));

/** Messages put commands and keys between backticks. */
export function prose(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));
}

/** Changes only what differs, so that the focus and a selection outlive each refresh. */
export function show(parent, ...children) {
  const wanted = nodesOf(children);
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
  wanted.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (old.isEqualNode(node)) return;
    else if (old.nodeName !== node.nodeName || !(node instanceof Element)) old.replaceWith(node);
    else {
      for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of node.attributes) old.setAttribute(name, value);
      show(old, [...node.childNodes]);
    }
  });
}

/** Each column is its title, its class, and what a row shows there. */
export function table(name, columns, rows) {
  const head = columns.map(([title, kind]) => element("th", { scope: "col", class: kind }, title));
  const cells = (row) =>
    columns.map(([title, kind, of]) => element("td", { class: kind, "data-label": title }, of(row)));
  const body = rows.map((row) => element("tr", {}, cells(row)));
  return element(
    "table",
    { "aria-label": name },
    element("thead", {}, element("tr", {}, head)),
    element("tbody", {}, body),
  );
}
