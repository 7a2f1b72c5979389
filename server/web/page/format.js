// Numbers and times as people read them.

/** @param {string} text */
const withMinus = text => text.replace(/-/g, '−');

/** @param {unknown} value @returns {value is number} */
export const known = value => Number.isFinite(value);

/** @param {number | null | undefined} value */
export function number(value, digits = 4) {
  if (!known(value)) return '–';
  const size = Math.abs(value), rounded = Number(value.toPrecision(digits));
  return withMinus(size && (size < 1e-4 || size >= 1e7) ? rounded.toExponential().replace('+', '')
    : rounded.toLocaleString('en', {maximumSignificantDigits: digits}));
}

/**
 * The value ends where the second digit of its error does.
 * @param {Estimate} estimate
 */
export function measured({value, stderr}) {
  if (!known(value) || stderr === 0) return number(value, 6);
  if (!known(stderr)) return `${number(value, 3)} ± ?`;
  const decimals = 1 - Math.floor(Math.log10(stderr));
  if (decimals >= 0 && decimals <= 8) return withMinus(`${value.toFixed(decimals)} ± ${stderr.toFixed(decimals)}`);
  const digits = Math.min(Math.max(Math.floor(Math.log10(Math.abs(value))) + decimals + 1, 1), 15);
  return `${number(value, digits)} ± ${number(stderr, 2)}`;
}

/** @param {number} value */
export const whole = value => known(value) ? Math.round(value).toLocaleString('en') : '–';

const COMPACT = new Intl.NumberFormat('en', {notation: 'compact', maximumSignificantDigits: 3});
/** @param {number} value */
export const compact = value => known(value) ? COMPACT.format(value) : '–';

/** @param {number | null | undefined} share */
export const percent = (share, digits = 3) => known(share) ? `${number(100 * share, digits)}%` : '–';

/** @param {number} seconds */
export function duration(seconds) {
  if (!known(seconds)) return '–';
  if (seconds < 0.9995) return `${number(1000 * seconds, seconds < 0.1 ? 2 : 3)} ms`;
  if (seconds < 59.5) return `${number(seconds, 2)} s`;
  const all = Math.round(seconds), minutes = Math.floor(all / 60);
  if (minutes < 60) return `${minutes} min ${all % 60} s`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ${minutes % 60} min` : `${number(all / 86400, 3)} days`;
}

/** @param {number} seconds since 1970 */
export const date = seconds =>
  new Date(1000 * seconds).toLocaleString(undefined, {dateStyle: 'medium', timeStyle: 'short'});

/** @param {number} seconds since 1970 */
export function ago(seconds) {
  const minutes = Math.floor((Date.now() / 1000 - seconds) / 60);
  if (minutes < 60) return minutes < 1 ? 'just now' : `${minutes} min ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : date(seconds);
}

/** @type {(source: string | undefined, target: string, undirected: boolean) => string} */
export const connection = (source, target, undirected) => `${source} ${undirected ? '–' : '→'} ${target}`;

/** @param {string} text */
export const capital = text => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * A key of JSON as a label.
 * @param {string} key
 */
export const label = key => capital(key.replace(/_/g, ' '));
