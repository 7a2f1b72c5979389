// One model: its size, where it came from, and its jobs.
import {showPictures} from './classifier.js';
import {ask, poll} from './daemon.js';
import {card, el, empty, figures, jobLink, modelLink, table, update} from './dom.js';
import {date, number, whole} from './format.js';
import {JOB_COLUMNS} from './lists.js';

const SHOWN_NAMES = 200;

/** @type {(root: HTMLElement, signal: AbortSignal, name: string) => Promise<void>} */
export async function showModel(root, signal, name) {
  const model = await ask('model', {model: name}, signal), reference = `${model.name}@${model.version}`;
  const {units, edges, nonzero, storage, undirected, coding, beta, strongest, names, classes} = model.description;
  const [pictures, jobs] = [el('div'), el('div')];
  document.title = `${reference} · Little`;
  root.append(
    el('div', {}, el('h1', {}, reference), el('p', 'muted', date(model.created),
      model.job &&
        el('span', {}, ' · trained from ', modelLink(model.parent), ' in ', jobLink(model.job, `job ${model.job}`)))),
    figures([
      ['Units', whole(units), coding === 'pm1' ? 'each −1 or +1' : 'each 0 or 1'],
      ['Weights', whole(edges), `${storage}${undirected ? ', undirected' : ''}; ${whole(nonzero)} not 0`],
      ['Inverse temperature', number(beta)],
      strongest && ['Strongest weight', number(strongest.weight), `${strongest.source} → ${strongest.target}`],
    ]),
    pictures, card('Jobs', [], jobs),
    card('Units', [], el('p', 'muted wraps', names.slice(0, SHOWN_NAMES).join(', '),
      units > SHOWN_NAMES && ` and ${whole(units - SHOWN_NAMES)} more`)));
  if (classes) showPictures(pictures, signal, reference);
  await poll(signal, async () => {
    /** @type {JobRow[]} */
    const found = (await ask('jobs', {field: reference}, signal)).rows;
    const rows = found.filter(job => job.model === reference || job.saved === reference);
    update(jobs, rows.length ? table(JOB_COLUMNS, rows)
      : empty('No jobs on this model', 'See which weights matter to its mean activity:',
        `little grad '${reference.replace(/'/g, '\'\\\'\'')}' --cost mean`));
  });
}
