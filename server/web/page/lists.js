// The lists of jobs and of models.
import {ask, oneAtATime, poll} from './daemon.js';
import {el, empty, figures, jobLink, modelLink, searchBox, stateBadge, table, update} from './dom.js';
import {ago, compact, duration, whole} from './format.js';

const FIRST_ROWS = 50, MOST_ROWS = 2000;

/** @type {Column<JobRow>[]} */
export const JOB_COLUMNS = [
  {title: 'Job', cell: job => jobLink(job.job, `${job.job} · ${job.kind}`)},
  {title: 'Model',
    cell: job => job.saved ? `${job.model} → ${job.saved}` : job.model || el('span', 'muted', 'sent with it')},
  {title: 'Cost or data', cell: job => el('code', {title: job.subject}, job.subject), style: 'wide-only'},
  {title: 'State', cell: job => el('span', {}, stateBadge(job.state, job.converged === 0),
    job.state === 'running' && el('progress', {value: job.progress, 'aria-label': 'Progress'})), style: 'whole'},
  {title: 'Time', cell: job => job.seconds ? duration(job.seconds) : '–', style: 'number wide-only'},
  {title: 'Created', cell: job => el('span', 'muted', ago(job.created)), style: 'number wide-only'},
];

/** @type {Column<ModelRow>[]} */
const MODEL_COLUMNS = [
  {title: 'Model', cell: model => modelLink(model.model)},
  {title: 'Units', cell: model => whole(model.units), style: 'number'},
  {title: 'Weights', cell: model => whole(model.edges), style: 'number'},
  {title: 'Form', cell: model => `${model.storage}, ${model.coding === 'pm1' ? '±1' : '0/1'}`, style: 'wide-only'},
  {title: 'Trained from', style: 'wide-only',
    cell: ({parent, job}) => job ? el('span', {}, `${parent} in `, jobLink(job, `job ${job}`)) : ''},
  {title: 'Created', cell: model => el('span', 'muted', ago(model.created)), style: 'number wide-only'},
];

/** @param {Record<string, any>} status */
const daemonFigures = status => figures([
  ['Running', whole(status.running)],
  ['Queued', whole(status.queued)],
  ['Cores busy', `${status.busy} of ${status.threads}`],
  ['Steps a second', compact(status.steps_per_second)],
  ['Store', `${(status.store_bytes / 2 ** 20).toFixed(1)} MB`],
]);

/**
 * Each list keeps its filter while the user looks at something else.
 * @type {Record<string, string>}
 */
const filters = {Jobs: '', Models: ''};

/**
 * @template Row
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {string} title
 * @param {Column<Row>[]} columns
 * @param {() => HTMLElement} firstSteps
 */
function showList(root, signal, title, columns, firstSteps) {
  const path = title.toLowerCase(), status = el('div'), list = el('div', 'card');
  let limit = FIRST_ROWS;
  const refresh = oneAtATime(async () => {
    const filter = filters[title].trim().split(/\s+/).slice(0, 16).join(' ');
    const answer = await ask(path, {filter, limit}, signal);
    const nothing = () => filter
      ? empty(`No ${path} match`, 'Every word of the filter must appear in a row. Try fewer words.') : firstSteps();
    update(status, answer.status && daemonFigures(answer.status));
    update(list, answer.rows.length ? table(columns, answer.rows) : nothing(), answer.more && (limit < MOST_ROWS
      ? el('button', {class: 'more', click: showMore}, 'Show older')
      : el('p', 'hint more', 'Use the filter to find older ones.')));
  });
  function showMore() {
    limit = Math.min(4 * limit, MOST_ROWS);
    refresh();
  }
  const box = searchBox(`Filter ${path}`, text => {
    filters[title] = text;
    refresh();
  });
  box.value = filters[title];
  document.title = `${title} · Little`;
  root.append(el('div', 'row', el('h1', 'grow', title), box), status, list);
  return poll(signal, refresh);
}

/** @type {(root: HTMLElement, signal: AbortSignal) => Promise<void>} */
export const showJobs = (root, signal) => showList(root, signal, 'Jobs', JOB_COLUMNS, () =>
  empty('No jobs yet', 'Start one in a terminal, and it will appear here.',
    'little model new net --units 32 --family glass\nlittle grad net --cost mean'));

/** @type {(root: HTMLElement, signal: AbortSignal) => Promise<void>} */
export const showModels = (root, signal) => showList(root, signal, 'Models', MODEL_COLUMNS, () =>
  empty('No models yet', 'Import your own network, or draw one at random.',
    'little model import net edges.csv\nlittle model new net --units 32 --family glass'));
