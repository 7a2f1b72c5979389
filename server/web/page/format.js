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
 * For keys that do not explain themselves.
 * @type {Map<string, string>}
 */
const LABELS = new Map(Object.entries({
  relaxation_time: 'Relaxation time, in steps',
  burn_in: 'Burn-in',
  log10_rate: 'Memory lost in a step, log₁₀',
  log10_flynn_rate: 'Flynn’s bound on that, log₁₀',
  frozen_count: 'Frozen units',
  slow_count: 'Slow units',
  predicted_seconds: 'Seconds that a gradient will take',
  wanted_error: 'Wanted relative error',
  flip: 'After one unit is flipped',
  coupling: 'Paths from unrelated states, with shared noise',
  merged: 'Share that merged',
  median_steps: 'Steps until half had merged',
  units_apart: 'Units in which the rest differ',
  units_after_one_step: 'Units changed a step later',
}));

/**
 * A key of JSON as a label.
 * @param {string} key
 */
export const label = key => LABELS.get(key) || capital(key.replace(/_/g, ' '));
