// Builds the page from nodes. Nothing here or elsewhere parses markup, so users' text stays text.

/** @param {Child[]} children */
const present = children => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/**
 * @template {Element} E
 * @param {E} node
 * @param {Record<string, any>} attributes functions become listeners; false and undefined are left out
 * @param {Child[]} children
 */
function furnish(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') node.addEventListener(name, value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, any>} attributes a string is the class
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), typeof attributes === 'string' ? {class: attributes} : attributes,
    children);
}

/** @type {(tag: string, attributes: Record<string, any>, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes, ...children) =>
  furnish(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

/**
 * Changes only what differs, so that a live update disturbs no focus, click or selection. A node that looks
 * the same keeps its old listeners.
 * @param {Node} parent
 * @param {Child[]} children
 */
export function update(parent, ...children) {
  const fresh = present(children).map(child => typeof child === 'string' ? new Text(child) : child);
  const old = [...parent.childNodes];
  old.slice(fresh.length).forEach(node => node.remove());
  fresh.forEach((node, i) => {
    if (!old[i]) parent.appendChild(node);
    else if (!old[i].cloneNode().isEqualNode(node.cloneNode())) old[i].replaceWith(node);
    else if (!old[i].isEqualNode(node)) update(old[i], ...node.childNodes);
  });
}

/** @type {(title: string, controls: Child[], ...body: Child[]) => HTMLElement} */
export const card = (title, controls, ...body) =>
  el('section', 'card', el('div', 'row', el('h2', 'grow', title), ...controls), ...body);

/** @type {(tone: string, title: string, ...lines: Child[]) => HTMLElement} */
export const notice = (tone, title, ...lines) =>
  el('div', `notice ${tone}`, el('h2', {}, title), ...lines.map(line => line && el('p', {}, line)));

/** @type {(title: string, advice: Child, commands?: string) => HTMLElement} */
export const empty = (title, advice, commands) =>
  el('div', 'empty', el('h2', {}, title), el('p', {}, advice), commands && el('code', {}, commands));

/**
 * A sentence of the page's own, with `commands` set as code.
 * @param {string} text
 */
export const prose = text => el('span', {}, ...text.split('`').map((part, i) => i % 2 ? el('code', {}, part) : part));

/** @param {(Figure | false)[]} list */
export const figures = list => el('dl', 'figures', ...list.map(figure => figure &&
  el('div', {}, el('dt', {}, figure[0]), el('dd', 'value', figure[1]), figure[2] && el('dd', 'hint', figure[2]))));

/** @param {Figure[]} list */
export const facts = list => el('dl', 'facts', ...list.map(([label, value]) =>
  value && el('div', {}, el('dt', {}, label), el('dd', {}, value))));

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
export function table(columns, rows) {
  const headings =
    columns.map(({title, style, sorted}) => el('th', {scope: 'col', class: style, 'aria-sort': sorted}, title));
  const lines = rows.map(row => el('tr', {}, ...columns.map(({cell, style}) => el('td', {class: style}, cell(row)))));
  return el('div', 'scroll', el('table', {}, el('thead', {}, el('tr', {}, ...headings)), el('tbody', {}, ...lines)));
}

/** @type {(label: string, on: boolean, changed: (on: boolean) => void) => HTMLElement} */
export function toggle(label, on, changed) {
  const button = el('button', {class: 'slight', 'aria-pressed': String(on), click: () => {
    on = !on;
    button.setAttribute('aria-pressed', String(on));
    changed(on);
  }}, label);
  return button;
}

/** @type {(label: string, changed: (text: string) => void) => HTMLInputElement} */
export function searchBox(label, changed) {
  const box = el('input',
    {type: 'search', placeholder: label, 'aria-label': label, maxlength: 200, input: () => changed(box.value)});
  return box;
}

/** @type {(job: number, text?: string) => HTMLElement} */
export const jobLink = (job, text) => el('a', {href: `#/job/${job}`}, text || `Job ${job}`);

/** @param {string} model */
export const modelLink = model => el('a', {href: `#/model/${encodeURIComponent(model)}`}, model);

/** @type {Record<string, string>} */
const MARKS = {queued: '○', running: '●', succeeded: '✓', doubtful: '!', failed: '✕', cancelled: '–'};

/** @type {(state: string, doubtful: boolean) => HTMLElement} */
export function stateBadge(state, doubtful) {
  const tone = doubtful ? 'doubtful' : state;
  return el('span', {class: `state ${tone}`, 'data-mark': MARKS[tone]}, doubtful ? 'not converged' : state);
}
