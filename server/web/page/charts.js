// Line charts whose points have bands, on Chart.js.
import {colour} from './colours.js';
import {el, toggle, card} from './dom.js';
import {compact, number} from './format.js';

/** Lines differ in dashes as well as colour. */
export const DASHES = [[], [7, 3], [2, 3], [10, 3, 2, 3], [4, 4]];

/** @type {import('chart.js').Plugin<'line'>} */
const BANDS = {
  id: 'bands',
  beforeDatasetDraw({ctx, data, scales: {x, y}, chartArea}, {index}) {
    const dataset = data.datasets[index], points = /** @type {Point[]} */ (dataset.data);
    /** @param {number} value */
    const height = value => y.type === 'logarithmic' && value <= 0 ? chartArea.bottom : y.getPixelForValue(value);
    ctx.save();
    ctx.beginPath();
    points.forEach(point => ctx.lineTo(x.getPixelForValue(point.x), height(point.high)));
    [...points].reverse().forEach(point => ctx.lineTo(x.getPixelForValue(point.x), height(point.low)));
    ctx.fillStyle = ctx.strokeStyle = String(dataset.borderColor);
    ctx.lineJoin = 'round';
    ctx.globalAlpha = 0.16;
    ctx.fill();
    ctx.globalAlpha = 0.3;
    ctx.stroke();
    ctx.restore();
  },
};

// Runs have their points at different places, so a tooltip takes the nearest of each.
Object.assign(Chart.Interaction.modes, {
  /** @type {import('chart.js').InteractionModeFunction} */
  nearestOfEach: (chart, event) => chart.data.datasets.flatMap((_, datasetIndex) => {
    const elements = chart.getDatasetMeta(datasetIndex).data;
    const distances = elements.map(element => Math.abs(element.x - Number(event.x)));
    const index = distances.indexOf(Math.min(...distances));
    return distances[index] < chart.width / 8 ? [{element: elements[index], datasetIndex, index}] : [];
  }),
});

/** @typedef {import('chart.js').Scale} Axis */

/** @type {(axis: Axis, values: number[]) => void} */
function setTicks(axis, values) {
  axis.ticks = values.filter(value => value >= axis.min && value <= axis.max).map(value => ({value}));
}

/** @type {(axis: Axis, most: number) => void} */
function chooseRoundTicks(axis, most) {
  const least = (axis.max - axis.min) / most, power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
  const first = Math.ceil(axis.min / step - 1e-9);
  setTicks(axis, Array.from({length: most + 1}, (_, i) => Number(((first + i) * step).toPrecision(12))));
}

/** @type {(axis: Axis) => void} */
function chooseLogTicks(axis) {
  const decades = Math.log10(axis.max / axis.min), most = axis.chart.height > 200 ? 7 : 5, values = [];
  if (decades < 0.8) return chooseRoundTicks(axis, most);
  const factors = 3 * decades <= most ? [1, 2, 5] : 2 * decades <= most ? [1, 3] : [1];
  for (let power = Math.floor(Math.log10(axis.min)); 10 ** power <= axis.max; power += Math.ceil(decades / most))
    values.push(...factors.map(factor => factor * 10 ** power));
  setTicks(axis, values);
}

/** @param {number | string} value */
const tick = value => Math.abs(Number(value)) >= 1e4 ? compact(Number(value)) : number(Number(value), 8);

/**
 * @typedef {{name: string, style: number, points: Point[]}} Line
 * @typedef {object} Design
 * @property {string} title
 * @property {boolean} [log] on a logarithmic scale; the button changes it
 * @property {boolean} [tall]
 * @property {boolean} [dots]
 * @property {boolean} [fromZero]
 * @property {string} [across] the title of the x axis
 * @property {(value: number) => string} [tick]
 * @property {(point: Point) => string} [describe]
 */

/** @param {Design} design @param {Point[]} points */
function verticalAxis(design, points) {
  const values = points.flatMap(point => [point.low, point.y, point.high]).filter(value => !design.log || value > 0);
  const low = Math.min(...values), high = Math.max(...values);
  const room = high > low ? 0 : Math.abs(low) / 2; // Chart.js would give a level line 1 each way
  if (!design.log || !values.length)
    return {type: 'linear', beginAtZero: design.fromZero, suggestedMin: low - room, suggestedMax: high + room};
  const margin = (high / low) ** 0.04 * (high > low ? 1 : 2);
  return {type: 'logarithmic', min: low / margin, max: high * margin, afterBuildTicks: chooseLogTicks};
}

/**
 * A card with a chart, and a function that sets its lines.
 * @param {Design} design
 * @param {AbortSignal} signal
 */
export function lineChart(design, signal) {
  const [muted, grid, ink, paper] = ['muted', 'line', 'ink', 'card'].map(colour);
  const colours = DASHES.map((_, style) => colour(`run-${style}`));
  Object.assign(Chart.defaults.font, {family: getComputedStyle(document.body).fontFamily, size: 11});
  const canvas = el('canvas', {role: 'img'}), remark = el('span', 'hint');
  const describe = design.describe || (point => (design.tick || number)(point.y));
  /** @type {import('chart.js').Chart<'line'> | undefined} */
  let chart;
  /** @type {Line[]} */
  let lines = [];

  /** @param {Line} line */
  const inWords = ({name, points}) =>
    `${name} goes from ${describe(points[0])} to ${describe(points[points.length - 1])}`;

  /** @typedef {{raw: Point, datasetIndex: number}} Hovered */
  const tooltip = {
    backgroundColor: ink, titleColor: paper, bodyColor: paper, boxPadding: 4, position: 'nearest',
    callbacks: {
      title: (/** @type {Hovered[]} */ [first]) => first ? number(first.raw.x, 9) : '',
      label: (/** @type {Hovered} */ item) => `${lines[item.datasetIndex].name}: ${describe(item.raw)}`,
    },
  };

  /** @type {(points: Point[]) => any} */
  const optionsFor = points => ({
    animation: false, parsing: false, maintainAspectRatio: false,
    interaction: {mode: 'nearestOfEach', intersect: false},
    plugins: {legend: {display: false}, tooltip},
    scales: {
      x: {
        type: 'linear', bounds: 'data', grid: {display: false, borderColor: grid},
        min: points.length ? Math.min(...points.map(point => point.x)) : 0, // else one point is centred
        title: {display: Boolean(design.across), text: design.across, color: muted},
        afterBuildTicks: (/** @type {Axis} */ axis) => chooseRoundTicks(axis, Math.ceil(axis.chart.width / 75)),
        ticks: {color: muted, callback: tick, maxRotation: 0},
      },
      y: {
        ...verticalAxis(design, points), grid: {color: grid, drawBorder: false, drawTicks: false},
        ticks: {color: muted, callback: design.tick || tick, padding: 8, maxTicksLimit: design.tall ? 8 : 6},
      },
    },
  });

  function draw() {
    const datasets = lines.map(({style, points}) => ({
      data: points.filter(point => !design.log || point.y > 0),
      borderColor: colours[style], backgroundColor: colours[style], borderDash: DASHES[style],
      clip: 4, borderWidth: 1.75, borderJoinStyle: /** @type {const} */ ('round'),
      pointRadius: points.length < (design.dots ? 60 : 2) ? 2 : 0, pointHoverRadius: 3.5,
    }));
    const shown = datasets.flatMap(dataset => dataset.data), data = {datasets}, options = optionsFor(shown);
    remark.textContent = shown.length < lines.flatMap(line => line.points).length ? 'Only values above 0' : '';
    canvas.ariaLabel = `${design.title}: ${lines.filter(line => line.points.length).map(inWords).join('; ')}`;
    if (chart) Object.assign(chart, {data, options}).update();
    else chart = new Chart(canvas, {type: 'line', data, options, plugins: [BANDS]});
  }

  signal.addEventListener('abort', () => chart && chart.destroy());
  const scale = toggle('Log', Boolean(design.log), on => {
    design.log = on;
    draw();
  });
  scale.ariaLabel = `Log scale for ${design.title}`;
  const node = card(design.title, [remark, scale], el('div', design.tall ? 'chart tall' : 'chart', canvas));
  return {
    node,
    /**
     * Once the node is on the page.
     * @param {Line[]} fresh
     */
    show(fresh) {
      lines = fresh;
      node.hidden = !lines.some(line => line.points.length);
      if (!node.hidden) draw();
    },
  };
}
