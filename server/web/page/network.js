// The most sensitive edges, drawn between their units on a ring.
import {card, el, empty, svg} from './dom.js';
import {connection, measured} from './format.js';

const RADIUS = 178, NODE = 7, NAME_LETTERS = 11;

/** @typedef {{x: number, y: number}} Place */

/** @type {(from: Place, to: Place, distance: number) => Place} */
function towards(from, to, distance) {
  const share = distance / Math.hypot(to.x - from.x, to.y - from.y);
  return {x: from.x + share * (to.x - from.x), y: from.y + share * (to.y - from.y)};
}

/** @param {Place[]} places */
const path = (...places) => places.map(({x, y}) => `${x.toFixed(1)} ${y.toFixed(1)}`).join(' ');

/**
 * Units that share an edge come close together.
 * @param {GradientRow[]} edges
 */
function ringOrder(edges) {
  /** @type {Set<string>} */
  const units = new Set();
  /** @param {string} unit */
  function visit(unit) {
    if (units.has(unit)) return;
    units.add(unit);
    for (const {source = '', target} of edges)
      if (source === unit || target === unit) visit(source === unit ? target : source);
  }
  edges.forEach(edge => visit(edge.target));
  return [...units];
}

/**
 * The two control points of an edge's curve: a loop inside the ring, or an arc.
 * @param {Place} from
 * @param {Place} to
 */
function bend(from, to) {
  if (from === to)
    return [1, -1].map(turn => ({x: 0.68 * from.x - 0.19 * turn * from.y, y: 0.68 * from.y + 0.19 * turn * from.x}));
  const [dx, dy] = [to.x - from.x, to.y - from.y], aside = 11 / Math.hypot(dx, dy), inward = 0.8;
  return [0.3, 0.7].map(along =>
    ({x: inward * (from.x + along * dx) - aside * dy, y: inward * (from.y + along * dy) + aside * dx}));
}

/** @param {GradientRow} edge @param {Place} from @param {Place} to @param {number} width @param {boolean} undirected */
function drawEdge(edge, from, to, width, undirected) {
  const [first, second] = bend(from, to), head = undirected ? 0 : 6 + 1.4 * width;
  const start = towards(from, first, NODE + 2), tip = towards(to, second, NODE + 2);
  const end = towards(to, second, NODE + 2 + head);
  const wings = [0.5, -0.5].map(turn => ({x: end.x + turn * (tip.y - end.y), y: end.y - turn * (tip.x - end.x)}));
  return svg('g', {class: edge.value < 0 ? 'negative' : 'positive', opacity: 0.8},
    svg('title', {}, `${connection(edge.source, edge.target, undirected)}: ${measured(edge)}`),
    svg('path', {d: `M${path(start)}C${path(first, second, end)}`, fill: 'none', stroke: 'currentColor',
      'stroke-width': width, 'stroke-dasharray': !edge.clear && '5 4'}),
    !undirected && svg('path', {d: `M${path(tip, ...wings)}Z`, fill: 'currentColor'}));
}

/**
 * Names point outward where level ones would collide.
 * @param {string} name
 * @param {Place} place
 * @param {boolean} crowded
 */
function drawUnit(name, place, crowded) {
  const {x, y} = towards(place, {x: 0, y: 0}, -NODE - 8), letters = [...name], centred = !crowded && Math.abs(x) < 20;
  const turn = crowded ? Math.atan(y / x) * 180 / Math.PI : 0;
  return svg('g', {}, svg('title', {}, name), svg('circle', {cx: place.x, cy: place.y, r: NODE}),
    svg('text', {transform: `translate(${x} ${centred ? 1.03 * y : y}) rotate(${turn})`, 'dominant-baseline': 'central',
      'text-anchor': centred ? 'middle' : x < 0 ? 'end' : 'start'},
    letters.length > NAME_LETTERS ? `${letters.slice(0, NAME_LETTERS - 1).join('')}…` : name));
}

/** @param {GradientRow[]} edges largest first @param {boolean} undirected */
export function networkCard(edges, undirected) {
  const title = 'Most sensitive connections';
  if (!edges.length) return card(title, [], empty('No connections', 'This model has only biases.'));
  const units = ringOrder(edges), largest = Math.abs(edges[0].value) || 1, crowded = units.length > 16;
  const places = units.map((_, i) => {
    const angle = 2 * Math.PI * i / units.length + 1e-3;
    return {x: RADIUS * Math.sin(angle), y: -RADIUS * Math.cos(angle)};
  });
  /** @type {(unit?: string) => Place} */
  const placeOf = (unit = '') => places[units.indexOf(unit)];
  const lines = edges.map(edge => drawEdge(edge, placeOf(edge.source), placeOf(edge.target),
    0.8 + 3.4 * (Math.abs(edge.value) / largest) ** 0.7, undirected));
  return card(title, [],
    svg('svg', {class: 'network', viewBox: '-280 -250 560 500', role: 'img',
      'aria-label': `${title}, which the table lists too`},
      ...lines.reverse(), ...units.map((unit, i) => drawUnit(unit, places[i], crowded))),
    el('div', 'row legend hint', 'A higher weight', el('span', 'positive', '━ raises'), 'or',
      el('span', 'negative', '━ lowers'), 'the cost.',
      edges.some(edge => !edge.clear) && ' Dashed: cannot be told from zero.'));
}
