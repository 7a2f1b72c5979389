// A classifier's confusion matrix, and its input weights as pictures.
import {divergingPainter} from './colours.js';
import {ask, Refusal, unpack} from './daemon.js';
import {card, el, empty, prose} from './dom.js';
import {percent, whole} from './format.js';

/** @param {Record<string, any>} summary */
export function confusionCard(summary, heading = 'Confusion matrix') {
  /** @type {number[][] | undefined} */
  const matrix = summary.confusion;
  if (!matrix) return false;
  const names = matrix.map((_, i) => String((summary.class_names || [])[i] || i));
  const rows = matrix.map((counts, truth) => {
    const total = counts.reduce((sum, count) => sum + count) || 1;
    return el('tr', {}, el('th', {scope: 'row', title: names[truth]}, names[truth]), ...counts.map((count, guess) => {
      const share = count / total, title = `${percent(share)} of ${names[truth]} taken for ${names[guess]}`;
      const cell = el('td', {class: !count && 'muted', title}, count ? whole(count) : '·');
      const [hue, strength] = guess === truth ? ['negative', 0.4 * share] : ['positive', Math.min(share ** 0.5, 0.55)];
      cell.style.background = `color-mix(in srgb, var(--${hue}) ${100 * strength}%, var(--wash))`;
      return cell;
    }));
  });
  const headings = el('tr', {}, el('th'), ...names.map(name => el('th', {scope: 'col', title: name}, name)));
  return card(heading, [], el('p', 'hint', 'A row is a true class, and a column what it was taken for.'),
    el('div', 'scroll', el('table', 'confusion', el('thead', {}, headings), el('tbody', {}, ...rows))));
}

/** @type {(root: HTMLElement, signal: AbortSignal, summary: Record<string, any>) => void} */
export function showConfusion(root, _signal, summary) {
  root.append(confusionCard(summary) || el('div', 'card',
    empty('The answers are ready', prose(`\`little job result ${summary.job} --out answers.csv\` writes them.`))));
}

/**
 * Adds nothing for a model that has been deleted, or that the daemon lacks the memory to load.
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {string} model
 */
export async function showPictures(root, signal, model) {
  const answer = await ask('pictures', {model}, signal).catch(error => {
    if (!(error instanceof Refusal) || ![404, 503].includes(error.status)) throw error;
  });
  if (!answer) return;
  /** @type {{width: number, height: number, units: number, names: string[]}} */
  const {width, height, units, names} = answer;
  const pixels = new Float32Array(unpack(answer.pixels)), paint = divergingPainter();
  const pictures = names.map((name, i) =>
    paint(el('canvas', {role: 'img', title: name}), width, height, pixel => pixels[i * width * height + pixel]));
  const which = names.length < units ? `The ${names.length} strongest of ${whole(units)} units` : 'Every unit';
  const hint = el('p', 'hint', `${which}. Orange turns a unit on, and blue off.`);
  root.append(card('Input weights', [], hint, el('div', 'pictures', ...pictures)));
}
