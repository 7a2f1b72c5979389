// A gradient: its heat map, its most sensitive edges, and its table.
import {ask, Refusal} from './daemon.js';
import {card, el, notice, prose, table} from './dom.js';
import {heatMapCard} from './heatmap.js';
import {networkCard} from './network.js';
import {gradientColumns, rankingCard} from './ranking.js';

const DRAWN_EDGES = 20;

/**
 * For a gradient whose arrays were not kept, or are too large to load.
 * @param {HTMLElement} root
 * @param {Record<string, any>} summary
 * @param {string} advice
 */
function showLargest(root, summary, advice) {
  /** @type {GradientRow[]} */
  const rows = (summary.top || []).map((/** @type {any} */ row) =>
    ({...row, parameter: row.weight, clear: row.stderr !== null && Math.abs(row.value) > 1.96 * row.stderr}));
  if (!rows.length) return;
  const largest = card('Largest gradients', [], table(gradientColumns(rows, summary.undirected), rows));
  root.append(notice('', 'Only the largest entries are shown', prose(advice)),
    el('div', 'columns', networkCard(rows, summary.undirected), largest));
}

/** @type {(root: HTMLElement, signal: AbortSignal, summary: Record<string, any>, kept: boolean) => Promise<void>} */
export async function showGradient(root, signal, summary, kept) {
  const job = summary.job;
  if (!summary.top_units.length) return; // only a derivative was asked for
  if (!kept) return showLargest(root, summary, 'Set `keep` in the request to keep the whole gradient.');
  try {
    const [map, existing] =
      await Promise.all([ask('heat-map', {job}, signal), ask('ranking', {job, existing: true}, signal)]);
    const first = existing.matching ? existing : await ask('ranking', {job}, signal);
    const network = networkCard(first.rows.slice(0, DRAWN_EDGES), first.undirected);
    root.append(el('div', 'columns', heatMapCard(job, map, first.undirected, signal), network),
      rankingCard(job, first, first === existing, signal));
  } catch (error) {
    if (!(error instanceof Refusal) || error.status !== 503) throw error;
    showLargest(root, summary,
      `The daemon lacks the memory to show it all. \`little job result ${job} --out FILE.npz\` writes it.`);
  }
}
