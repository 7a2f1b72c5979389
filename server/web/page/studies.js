// Sweeps, comparisons, simulations, and the summary of any other job.
import {lineChart} from './charts.js';
import {divergingPainter} from './colours.js';
import {card, el, facts, prose, stateBadge, svg, table} from './dom.js';
import {duration, known, label, measured, number, percent} from './format.js';

/** @type {(root: HTMLElement, signal: AbortSignal, summary: Record<string, any>) => void} */
export function showSweep(root, signal, summary) {
  /** @type {{parameter: string, points: Record<string, any>[]}} */
  const {parameter, points} = /** @type {any} */ (summary);
  const across = parameter === 'beta' ? 'β' : 'Scale', charts = el('div', 'columns');
  root.append(charts, card('Points', [el('span', 'hint', 'The bands above are 95% intervals.')], table([
    {title: across, cell: point => number(point[parameter], 6)},
    {title: 'Cost', cell: point => measured(point.cost), style: 'number whole'},
    {title: 'Slope', cell: point => measured(point.slope), style: 'number whole'},
    {title: '', cell: point => !point.converged && el('span', {title: point.reason}, stateBadge('', true)),
      style: 'number'},
  ], points)));
  for (const [key, title] of [['cost', 'Average cost'], ['slope', 'Slope of the cost']]) {
    const chart = lineChart({title, across, tall: true, dots: true,
      describe: ({y, high}) => measured({value: y, stderr: (high - y) / 1.96})}, signal);
    charts.append(chart.node);
    chart.show([{name: label(key), style: 0, points: points.filter(point => known(point[key].value)).map(point => {
      const {value, stderr} = point[key];
      return {x: point[parameter], y: value, low: value - 1.96 * stderr, high: value + 1.96 * stderr};
    })}]);
  }
}

/**
 * Those that cannot be trusted come last.
 * @param {Record<string, any>[]} rows
 */
const fastestFirst = rows => [...rows].sort((a, b) =>
  Number(Boolean(a.note)) - Number(Boolean(b.note)) || a.seconds_to_accuracy - b.seconds_to_accuracy);

/** @type {(summary: Record<string, any>) => (Figure | false)[]} */
export function studyFigures({estimators = [], points = [], parameter}) {
  const [best] = fastestFirst(estimators);
  const [steepest] = [...points].sort((a, b) => Math.abs(b.slope.value) - Math.abs(a.slope.value));
  return [
    Boolean(best) && !best.note && ['Fastest', best.estimator, duration(best.seconds_to_accuracy)],
    Boolean(steepest) && ['Points', number(points.length)],
    Boolean(steepest) && ['Steepest slope', measured(steepest.slope), `at ${parameter} ${number(steepest[parameter])}`],
  ];
}

/**
 * Bars on a logarithmic scale.
 * @param {Record<string, any>[]} rows
 * @param {string} key
 */
function logBars(rows, key) {
  const logs = rows.map(row => Math.log10(row[key])).filter(known), least = Math.min(...logs) - 0.3;
  const most = Math.max(...logs);
  return (/** @type {Record<string, any>} */ row) => row[key] > 0 &&
    svg('svg', {width: '100%', height: 14, 'aria-hidden': 'true'},
    svg('rect', {width: `${100 * (Math.log10(row[key]) - least) / (most - least)}%`, height: 14, rx: 3,
      fill: row === rows[0] ? 'var(--run-1)' : 'var(--run-0)', opacity: row.note ? 0.35 : 0.9}));
}

/** @type {(root: HTMLElement, signal: AbortSignal, summary: Record<string, any>) => void} */
export function showComparison(root, _signal, summary) {
  const rows = fastestFirst(summary.estimators);
  /** @param {Record<string, any>} row */
  const name = row => el('div', {}, row.estimator, el('div', 'hint wraps',
    [row.directions === 'weights' && 'by weights', row.control_variate === 'off' && 'no control variate',
      row.note].filter(Boolean).join(', ')));
  root.append(card(`Time to ${summary.wanted_error ? `${percent(summary.wanted_error)} error` : 'the wanted error'}`,
    [el('span', 'hint', 'Shorter is better. The bars are on log scales.')], table([
      {title: 'Estimator', cell: name},
      {title: 'Time', cell: row => duration(row.seconds_to_accuracy), style: 'number'},
      {title: '', cell: logBars(rows, 'seconds_to_accuracy'), style: 'fill'},
      {title: 'Relative variance', cell: row => number(row.relative_variance, 3), style: 'number wide-only'},
      {title: '', cell: logBars(rows, 'relative_variance'), style: 'fill wide-only'},
      {title: 'Horizon', cell: row => number(row.horizon), style: 'number wide-only'},
    ], rows)));
}

const SHOWN_ELSEWHERE = ['job', 'state', 'model', 'seed', 'seconds', 'steps', 'converged', 'reason', 'warnings', 'cuts',
  'cost', 'relative_error', 'estimator'];
const SHOWN_ROWS = 50;

/** @param {any} value @returns {string} */
function anyText(value) {
  if (typeof value === 'boolean') return value ? 'yes' : 'no';
  if (typeof value === 'string') return value;
  if (typeof value !== 'object' || value === null) return number(value);
  return Array.isArray(value) ? value.slice(0, SHOWN_ROWS).map(anyText).join(', ') : measured(value);
}

/** @param {any} value */
const isGroup = value => value instanceof Object && !Array.isArray(value) && !('stderr' in value);

/**
 * Long runs of numbers are for the command line.
 * @param {Record<string, any>} group
 */
const anyFacts = group => facts(Object.entries(group)
  .filter(([, value]) => Array.isArray(value) ? typeof value[0] === 'string' : !isGroup(value))
  .map(([key, value]) => [label(key), anyText(value)]));

/** @param {string} key @param {Record<string, any>[]} rows */
function anyTable(key, rows) {
  const names = Object.keys(rows[0]).filter(name => name !== 'stderr' || !('value' in rows[0]));
  return card(label(key), [], table(names.map(name => ({
    title: label(name),
    cell: (/** @type {Record<string, any>} */ row) => anyText(name === 'value' && 'stderr' in row ? row : row[name]),
    style: typeof rows[0][name] === 'string' ? '' : 'number whole',
  })), rows.slice(0, SHOWN_ROWS)));
}

/** @type {(root: HTMLElement, signal: AbortSignal, summary: Record<string, any>) => void} */
export function showSummary(root, _signal, summary) {
  const entries = Object.entries(summary).filter(([key]) => !SHOWN_ELSEWHERE.includes(key));
  const parts = entries.map(([key, value]) => isGroup(value)
    ? card(label(key), [], anyFacts(value))
    : Array.isArray(value) && value[0] instanceof Object && anyTable(key, value));
  const hint = el('p', 'hint', prose(`All of it: \`little job result ${summary.job}\``));
  root.append(card('Result', [hint], anyFacts(Object.fromEntries(entries))), el('div', 'columns', ...parts));
}

/** @type {(root: HTMLElement, signal: AbortSignal, summary: Record<string, any>) => void} */
export function showSimulation(root, signal, {first_states: states, ...summary}) {
  const pixels = states.join(''), canvas = el('canvas', {class: 'raster', role: 'img', 'aria-label': states.join(' ')});
  showSummary(root, signal, summary);
  if (pixels) root.append(card('First states', [el('span', 'hint', 'A row is a state. Orange is on.')],
    divergingPainter()(canvas, states[0].length, states.length, pixel => Number(pixels[pixel]))));
}
