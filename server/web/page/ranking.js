// A gradient's table. The daemon sorts and filters it, since it may have millions of rows.
import {ask, oneAtATime} from './daemon.js';
import {card, el, empty, searchBox, svg, table, toggle, update} from './dom.js';
import {connection, measured, number, whole} from './format.js';

const FIRST_ROWS = 25, MOST_ROWS = 1000;

/** @param {GradientRow} row */
const interval = ({value, stderr}) => [-1.96, 1.96].map(errors => value + errors * (stderr || 0));

/**
 * The value with its 95% interval, on the scale of all the rows.
 * @param {GradientRow} row
 * @param {number[]} ends
 */
function errorBar(row, [least, most]) {
  /** @param {number} value */
  const place = value => `${3 + 94 * (value - least) / (most - least || 1)}%`;
  const [x1, x2] = interval(row).map(place), stroke = 'currentColor';
  return svg('svg', {width: '100%', height: 20, class: !row.clear ? 'muted' : row.value < 0 ? 'negative' : 'positive',
    'aria-hidden': 'true'},
    svg('line', {x1: place(0), x2: place(row.value), y1: 10, y2: 10, stroke, 'stroke-width': 10, opacity: 0.2}),
    svg('line', {x1: place(0), x2: place(0), y1: 0, y2: 20, stroke: 'var(--muted)'}),
    svg('line', {x1, x2, y1: 10, y2: 10, stroke, 'stroke-width': 1.5}),
    ...[x1, x2].map(x => svg('line', {x1: x, x2: x, y1: 5, y2: 15, stroke, 'stroke-width': 1.5})),
    svg('circle', {cx: place(row.value), cy: 10, r: 2.5, stroke, fill: row.clear ? stroke : 'var(--card)'}));
}

/** @param {GradientRow[]} rows @param {boolean} undirected @returns {(Column<GradientRow> & {order: string})[]} */
export function gradientColumns(rows, undirected) {
  const reach = [0, ...rows.flatMap(interval)], ends = [Math.min(...reach), Math.max(...reach)];
  const biases = rows.some(row => !row.source);
  return [
    {order: 'name', title: biases ? 'Unit' : 'Connection', cell(row) {
      const name = biases ? row.target : connection(row.source, row.target, undirected);
      return el('span', {title: name}, name);
    }},
    {order: 'parameter', title: biases ? 'Bias' : 'Weight', cell: row => number(row.parameter),
      style: 'number wide-only'},
    {order: 'value', title: 'Gradient', style: 'number whole', cell: row => el('span', {class: !row.clear && 'muted'},
      !row.clear && el('span', {class: 'tag', title: 'Cannot be told from zero'}, '≈ 0'), measured(row))},
    {order: 'size', title: 'Size', cell: row => errorBar(row, ends), style: 'fill'},
  ];
}

/**
 * @param {number} job
 * @param {{rows: GradientRow[], matching: number, undirected: boolean}} first the answer for the first wishes
 * @param {boolean} existing
 * @param {AbortSignal} signal
 */
export function rankingCard(job, first, existing, signal) {
  const wishes = {job, order: 'size', rising: false, filter: '', biases: false, existing, limit: FIRST_ROWS};
  const body = el('div');
  const refresh = oneAtATime(async () => show(await ask('ranking', wishes, signal)));
  /** @param {Partial<typeof wishes>} change */
  const wish = change => Object.assign(wishes, change) && refresh();

  /** @param {typeof first} answer */
  function show({rows, matching, undirected}) {
    const focused = [...body.querySelectorAll('th button')].findIndex(button => button === document.activeElement);
    const columns = gradientColumns(rows, undirected).map(({order, title, ...column}) => ({
      ...column,
      sorted: order === wishes.order ? (wishes.rising ? 'ascending' : 'descending') : undefined,
      title: el('button',
        {click: () => wish({order, rising: order === wishes.order ? !wishes.rising : order === 'name'})}, title),
    }));
    update(body, rows.length
      ? table(columns, rows) : empty('Nothing matches', 'Try part of a unit’s name, or include weights of 0.'),
      rows.length > 0 && el('p', 'hint more',
        `${whole(rows.length)} of ${whole(matching)}. Whiskers are 95% intervals; ≈ 0 marks one that includes zero.`),
      rows.length < Math.min(matching, MOST_ROWS) &&
        el('button', {class: 'more', click: () => wish({limit: Math.min(4 * wishes.limit, MOST_ROWS)})}, 'Show more'));
    if (focused >= 0) /** @type {HTMLElement} */ (body.querySelectorAll('th button')[focused]).focus();
  }

  show(first);
  return card('All parameters', [
    toggle('Biases', false, biases => wish({biases})),
    toggle('Include weights of 0', !existing, all => wish({existing: !all})),
    searchBox('Filter by unit', filter => wish({filter})),
  ], body);
}
