// Chooses the view from the address, and keeps the theme.
import {Refusal} from './daemon.js';
import {el, empty} from './dom.js';
import {capital} from './format.js';
import {showJob} from './job.js';
import {showJobs, showModels} from './lists.js';
import {showModel} from './model.js';

/** @type {Map<string, (root: HTMLElement, signal: AbortSignal, name: string) => Promise<void>>} */
const VIEWS = new Map([['jobs', showJobs], ['job', showJob], ['models', showModels], ['model', showModel]]);
const THEMES = ['auto', 'light', 'dark'];

const main = /** @type {HTMLElement} */ (document.querySelector('main'));
const themeButton = /** @type {HTMLElement} */ (document.getElementById('theme'));
let leaving = new AbortController();

/** @param {unknown} error */
function showFailure(error) {
  if (error instanceof DOMException && error.name === 'AbortError') return;
  leaving.abort();
  const status = error instanceof Refusal ? error.status : -1;
  const message = capital(error instanceof Error ? error.message : String(error)).split(';')[0];
  main.replaceChildren(el('div', 'card', status === 404
    ? empty(message, el('span', {}, 'It may have been deleted. See the ', el('a', {href: '#/jobs'}, 'jobs'), ' and ',
      el('a', {href: '#/models'}, 'models'), ' that there are.'))
    : empty(message, 'Reload the page to try again. If the daemon has restarted, this prints its address:',
      'little dashboard')));
  if (status < 0) console.error(error);
}

async function route() {
  leaving.abort();
  leaving = new AbortController();
  const [, section, name = ''] = location.hash.split('?')[0].split('/');
  const shown = VIEWS.has(section) ? section : 'jobs', root = el('div', 'stack');
  document.querySelectorAll('nav a').forEach(link => {
    if (shown.startsWith(String(link.getAttribute('data-section')))) link.setAttribute('aria-current', 'page');
    else link.removeAttribute('aria-current');
  });
  main.replaceChildren(root);
  await (VIEWS.get(shown) || showJobs)(root, leaving.signal, decodeURIComponent(name));
}

/**
 * Canvases hold their colours, so the view is drawn afresh.
 * @param {string} theme
 */
function applyTheme(theme) {
  document.documentElement.dataset.theme = theme;
  themeButton.textContent = `Theme: ${theme}`;
  localStorage.setItem('theme', theme);
  route();
}

addEventListener('unhandledrejection', event => {
  event.preventDefault();
  showFailure(event.reason);
});
addEventListener('hashchange', () => {
  route();
  main.focus({preventScroll: true});
  scrollTo(0, 0);
});
addEventListener('keydown', event => {
  const box = document.querySelector('input[type=search]');
  if (event.key !== '/' || !(box instanceof HTMLElement) || event.target === box) return;
  event.preventDefault();
  box.focus();
});
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', route);
themeButton.addEventListener('click', () =>
  applyTheme(THEMES[(THEMES.indexOf(String(document.documentElement.dataset.theme)) + 1) % THEMES.length]));
applyTheme(localStorage.getItem('theme') || 'auto');
