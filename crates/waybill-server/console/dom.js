// Every node is made here, and strings only ever become text.

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes | string} attributes A string stands for the class.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes || null } : attributes)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, String(value));
  }
  append(element, children);
  return element;
}

/** @type {(parent: Element, child: Child) => void} */
function append(parent, child) {
  if (Array.isArray(child)) for (const each of child) append(parent, each);
  else if (child instanceof Node) parent.append(child);
  else if (child || child === 0) parent.append(String(child));
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes | string} attributes
 * @param {Child[]} children
 */
export const h = (tag, attributes = "", ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * Gives `parent` these children by changing those that it has, so that focus, selections and animations survive.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function update(parent, ...children) {
  const wanted = [...h("div", "", ...children).childNodes];
  wanted.forEach((fresh, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(fresh);
    else if (old instanceof Element && fresh instanceof Element && isSameThing(old, fresh)) imitate(old, fresh);
    else if (!old.isEqualNode(fresh)) old.replaceWith(fresh);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/**
 * A row is never reused for another, or a button could come to act on something else between a press and its release.
 * @type {(old: Element, fresh: Element) => boolean}
 */
const isSameThing = (old, fresh) =>
  old.tagName === fresh.tagName && old.getAttribute("data-key") === fresh.getAttribute("data-key");

/** @type {(old: Element, fresh: Element) => void} */
function imitate(old, fresh) {
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  if (old instanceof HTMLElement && fresh instanceof HTMLElement) old.onclick = fresh.onclick;
  if (old instanceof HTMLInputElement && fresh instanceof HTMLInputElement) old.checked = fresh.checked;
  update(old, [...fresh.childNodes]);
}
