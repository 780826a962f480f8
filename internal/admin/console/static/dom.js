// Builds and updates the page. A string always becomes a text node, never markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | boolean | undefined | ((event: Event) => unknown)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes functions become handlers; false and undefined are left out
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value === true) element.setAttribute(name, "");
    else if (typeof value === "string") element.setAttribute(name, value);
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Makes the parent's children look like the given ones, but keeps the nodes that stay,
 * so that a refresh loses neither focus, selection nor typed text. A node with a data-key
 * is only ever matched to the same key: the button in focus never comes to mean another row.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function update(parent, children) {
  const focused = document.activeElement;
  patchChildren(parent, h("div", {}, ...children));
  if (!(focused instanceof HTMLElement) || focused === document.activeElement) return;
  // Moving a node blurs it. If it is gone, the next Tab starts from the page's heading.
  (focused.isConnected ? focused : document.querySelector("h1"))?.focus({ preventScroll: true });
}

/** @param {Node} node */
function identity(node) {
  return node instanceof Element ? `${node.nodeName} ${node.getAttribute("data-key")}` : node.nodeName;
}

/** @param {Element} parent @param {Element} model */
function patchChildren(parent, model) {
  const unused = Map.groupBy(parent.childNodes, identity);
  const wanted = [...model.childNodes].map((next) => {
    const kept = unused.get(identity(next))?.shift();
    if (kept) patch(kept, next);
    return kept ?? next;
  });
  for (const node of [...unused.values()].flat()) node.remove();
  let place = parent.firstChild;
  for (const node of wanted) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

/** @param {Node} node @param {Node} model */
function patch(node, model) {
  if (!(node instanceof Element && model instanceof Element)) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) {
    // A button stays busy through a refresh, until its own work is done.
    if (!model.hasAttribute(name) && name !== "aria-busy") node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (name !== "style" && node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  if (node instanceof HTMLElement && model instanceof HTMLElement) {
    // The Content-Security-Policy allows styles through this property, but not through the attribute.
    if (model.style.cssText) node.style.cssText = model.style.cssText;
    node.onclick = model.onclick;
    node.onsubmit = model.onsubmit;
  }
  patchChildren(node, model);
}
