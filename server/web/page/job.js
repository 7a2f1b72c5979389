// One job: its state, what its kind has to show, and its settings.
import {showConfusion} from './classifier.js';
import {ask, poll} from './daemon.js';
import {card, el, empty, facts, figures, modelLink, notice, prose, stateBadge, update} from './dom.js';
import {capital, compact, date, duration, known, label, measured, percent} from './format.js';
import {showGradient} from './gradient.js';
import {showComparison, showSimulation, showSummary, showSweep, studyFigures} from './studies.js';
import {Training} from './training.js';

/** @type {Record<string, string>} */
const TITLES = {grad: 'Gradient of', train: 'Training of', stats: 'Statistics of', simulate: 'Simulation of',
  diagnose: 'Diagnosis of', compare: 'Estimators on', sweep: 'Sweep of', predict: 'Predictions of'};

/** @type {Record<string, (root: HTMLElement, signal: AbortSignal, summary: any, kept: boolean) => void>} */
const RESULTS = {grad: showGradient, sweep: showSweep, compare: showComparison, predict: showConfusion,
  simulate: showSimulation};

/** @param {Job} job */
const isDoubtful = ({summary}) => Boolean(summary && summary.converged === false);

/** @param {Job} job */
function heading(job) {
  const {cost, data, task, save} = job.request;
  return el('div', {},
    el('div', 'row', el('h1', {}, `${TITLES[job.kind] || job.kind} ${job.model || 'a model sent with the call'}`),
      stateBadge(job.state, isDoubtful(job))),
    el('p', 'muted', `Job ${job.job}`, (cost || data) && ` · ${task || (cost ? 'cost' : 'data')} `,
      (cost || data) && el('code', {}, (cost || data).replace(/^(.{120}).+/s, '$1…')),
      save && (job.saved ? el('span', {}, ' · saved as ', modelLink(job.saved)) : ` · to be saved as ${save}`)));
}

/** @param {Job} job */
function notices(job) {
  /** @type {{reason?: string, warnings?: string[]}} */
  const {reason = '', warnings = []} = job.summary || {};
  const resume = `\`little job resume ${job.job}\``;
  const others = warnings.filter(warning => warning !== reason).map(capital);
  return [
    job.state === 'failed' && notice('failed', 'This job failed', capital(job.message || ''),
      prose(`Once the cause is mended, ${resume} tries again.`)),
    job.state === 'cancelled' &&
      notice('', 'This job was cancelled', prose(`${resume} carries on from its last checkpoint.`)),
    isDoubtful(job) && notice('doubtful', 'Not converged', capital(reason)),
    others.length > 0 && notice('', others.length > 1 ? 'Warnings' : 'Warning', ...others),
  ];
}

/** @param {Job} job @returns {(Figure | false)[]} */
function timeFigures({state, progress, seconds, phase, steps}) {
  if (state !== 'running') return [['Time', duration(seconds), `${compact(steps)} steps`]];
  const left = progress > 0.005 && progress < 1 && duration(Math.ceil(seconds * (1 - progress) / progress));
  return [['Progress', `${Math.floor(100 * progress)}%`, phase],
    ['Time left', left || '–', `${duration(seconds)} so far`]];
}

/** @param {Job} job @returns {(Figure | false)[]} */
function resultFigures(job) {
  const {cost, derivative, accuracy, estimator, horizon} = job.summary || {};
  return [
    ...studyFigures(job.summary || {}),
    known(accuracy) && ['Accuracy', percent(accuracy, 4)],
    Boolean(cost) && ['Average cost', measured(cost)],
    Boolean(derivative) && ['Derivative', measured(derivative), 'along the direction'],
    known(job.relative_error) && ['Relative error', percent(job.relative_error, 2)],
    Boolean(estimator) && ['Estimator', estimator, horizon > 0 && `horizon ${horizon}`],
  ];
}

/** @param {Job} job */
function settings({kind, request, summary, created}) {
  const chosen = kind === 'train' && summary ? {estimator: summary.estimator, rate: summary.rate} : {};
  const given = Object.entries({...request, ...chosen}).filter(([, value]) => value !== undefined);
  return card('Settings', [], facts([
    ...given.filter(([key]) => key !== 'kind' && key !== 'cuts').map(([key, value]) =>
      /** @type {Figure} */ ([label(key), key === 'model' ? modelLink(value) : String(value)])),
    ['Created', date(created)],
  ]));
}

/** @param {Job} job */
const waiting = job => el('div', 'card', job.state === 'queued'
  ? empty('Waiting for its turn', 'It starts when the jobs ahead of it leave room. To give up:',
    `little job cancel ${job.job}`)
  : empty('Working', 'The result will appear here.'));

/** @type {(root: HTMLElement, signal: AbortSignal, id: string) => Promise<void>} */
export function showJob(root, signal, id) {
  const [top, body, bottom] = [el('div', 'stack'), el('div', 'stack'), el('div', 'stack')];
  root.append(top, body, bottom);
  document.title = `Job ${id} · Little`;
  /** @type {Training | undefined} */
  let training;
  return poll(signal, async () => {
    /** @type {Job} */
    const job = await ask('job', {job: id}, signal);
    const active = job.state === 'queued' || job.state === 'running';
    if (job.kind === 'train') {
      training = training || new Training(body, signal, job);
      await training.refresh(job);
    } else {
      update(body, active && waiting(job));
      if (job.summary) (RESULTS[job.kind] || showSummary)(body, signal, job.summary, job.kept);
    }
    update(top, heading(job), ...notices(job),
      job.state !== 'queued' &&
        figures([...training ? training.figures(job) : resultFigures(job), ...timeFigures(job)]),
      job.state === 'running' && el('progress', {value: job.progress, 'aria-label': 'Progress'}));
    update(bottom, settings(job));
    return job.state === 'succeeded';
  });
}
