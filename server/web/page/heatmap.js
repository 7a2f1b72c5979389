// The gradient of every weight as a picture, which the pointer or the arrow keys read and zoom.
import {divergingPainter} from './colours.js';
import {ask, unpack} from './daemon.js';
import {card, el, toggle, update} from './dom.js';
import {connection, known, measured, number, whole} from './format.js';

const NAMED_CELLS = 24, ZOOM = 8;
/** @type {Record<string, number[]>} */
const MOVES = {ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1]};

/** @type {(value: number, least: number, most: number) => number} */
const within = (value, least, most) => Math.min(Math.max(value, least), most);

/** @param {[string, string]} units the first and last of a cell */
const cellName = ([first, last]) => first === last ? first : `${first}…${last}`;

/** @param {[string, string][]} cells @param {string} direction */
function axisNames(cells, direction) {
  const all = cells.length <= NAMED_CELLS;
  const names = all ? cells.map(cellName) : [cells[0][0], cells[cells.length - 1][1]];
  return el('div', `names ${direction} ${all ? '' : 'ends'}`, ...names.map(name => el('span', {title: name}, name)));
}

/** @param {number} job @param {HeatMap} overview @param {boolean} undirected @param {AbortSignal} signal */
export function heatMapCard(job, overview, undirected, signal) {
  const everything = {row: 0, column: 0, span: overview.units}, paint = divergingPainter();
  const canvas = el('canvas',
    {tabindex: 0, role: 'application', 'aria-label': 'Heat map. Arrow keys read a cell, and Enter zooms in.'});
  const cursor = el('div', {class: 'cursor', hidden: ''});
  const readout = el('p', {class: 'readout hint', 'aria-live': 'polite'});
  const [down, across, least, most] = [el('div'), el('div'), el('span'), el('span')];
  const reset = el('button', {class: 'slight', click: () => show(overview, everything)}, 'Zoom out');
  let map = overview, area = everything, cells = new Float32Array(), side = 0, onlyClear = false, at = [0, 0];
  const grid = el('div', 'map', down, el('div', 'frame', canvas, cursor), across);

  function draw() {
    const largest = cells.filter((value, i) => !(i % 2) && known(value)).reduce((a, b) => Math.max(a, Math.abs(b)), 0);
    paint(canvas, side, side, pixel => {
      const value = cells[2 * pixel], hidden = onlyClear && !(Math.abs(value) > 1.96 * cells[2 * pixel + 1]);
      return hidden ? 0 * value : Math.sign(value) * Math.sqrt(Math.abs(value) / (largest || 1));
    });
    update(least, number(-largest, 2));
    update(most, number(largest, 2));
  }

  function rest() {
    cursor.hidden = true;
    update(readout,
      `Sources across, targets down.${map.block > 1 ? ` A cell is the largest of ${map.block} × ${map.block}.` : ''}`,
      area.span > NAMED_CELLS && ' Click to zoom.');
  }

  /** @param {HeatMap} fresh @param {typeof everything} shown */
  function show(fresh, shown) {
    [map, area, cells, side] = [fresh, shown, new Float32Array(unpack(fresh.cells)), fresh.targets.length];
    grid.children[0].replaceWith(axisNames(map.targets, 'down'));
    grid.children[2].replaceWith(axisNames(map.sources, 'across'));
    reset.hidden = area === everything;
    draw();
    rest();
  }

  /** @param {number} row @param {number} column */
  function point(row, column) {
    at = [row, column].map(place => within(Math.floor(place), 0, side - 1));
    const [top, left, size] = [...at, 1].map(place => `${100 * place / side}%`), pixel = at[0] * side + at[1];
    Object.assign(cursor.style, {top, left, width: size, height: size});
    cursor.hidden = false;
    const [value, stderr] = cells.subarray(2 * pixel);
    update(readout, `${connection(cellName(map.sources[at[1]]), cellName(map.targets[at[0]]), undirected)}: `,
      el('b', {}, known(value) ? measured({value, stderr}) : 'no edge'));
  }

  async function zoom() {
    if (area.span <= NAMED_CELLS) return;
    const span = Math.max(NAMED_CELLS, Math.ceil(area.span / ZOOM));
    const [row, column] = [area.row, area.column].map((corner, axis) =>
      within(Math.round(corner + (at[axis] + 0.5) * map.block - span / 2), 0, map.units - span));
    show(await ask('heat-map', {job, row, column, span}, signal), {row, column, span});
  }

  canvas.onpointermove = canvas.onpointerdown = event =>
    point(side * event.offsetY / canvas.clientHeight, side * event.offsetX / canvas.clientWidth);
  canvas.onpointerleave = canvas.onblur = rest;
  canvas.onclick = zoom;
  canvas.onkeydown = event => {
    const move = MOVES[event.key], stride = event.shiftKey ? 10 : 1;
    if (move) point(at[0] + stride * move[0], at[1] + stride * move[1]);
    else if (event.key === 'Enter') zoom();
    else if (event.key === 'Escape') show(overview, everything);
    else return;
    event.preventDefault();
  };
  show(overview, everything);
  const hide = toggle('Hide noise', onlyClear, on => {
    onlyClear = on;
    draw();
  });
  hide.title = `${whole(map.clear)} of ${whole(map.edges)} entries can be told from zero`;
  const ramp = paint(el('canvas'), 101, 1, pixel => Math.sign(pixel - 50) * Math.sqrt(Math.abs(pixel - 50) / 50));
  return card('Gradient of each weight', [reset, hide], grid, readout, el('div', 'row legend hint', least, ramp, most));
}
