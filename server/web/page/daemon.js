// Asks the daemon for data, once or for as long as a view is shown.
import {notice, prose, update} from './dom.js';

const SECRET = new URLSearchParams(location.search).get('token');
const banner = /** @type {HTMLElement} */ (document.getElementById('connection'));

export class Refusal extends Error {
  /** @param {number} status 0 when the daemon was not reached @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {Record<string, string | number | boolean>} query false is left out
 * @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export async function ask(path, query, signal) {
  const given =
    Object.entries(query).filter(([, value]) => value !== false).map(([name, value]) => [name, String(value)]);
  let reply, text;
  try {
    reply = await fetch(`data/${path}?${new URLSearchParams(given)}`,
      {headers: {Authorization: `Bearer ${SECRET}`}, signal});
    text = await reply.text();
  } catch (error) {
    throw signal.aborted ? error : new Refusal(0, 'the daemon is not answering');
  }
  if (!reply.ok) throw new Refusal(reply.status === 401 ? 0 : reply.status, text);
  update(banner);
  return JSON.parse(text);
}

/**
 * The bytes of an array that the daemon has packed.
 * @param {string} base64
 */
export function unpack(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes.buffer;
}

/** @param {number} milliseconds */
const sleep = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));

/**
 * Calls `step` until it returns true or the view is left. It rests while the tab is hidden, rides out a
 * restart of the daemon, and asks less often when answers are slow.
 * @param {AbortSignal} signal
 * @param {() => Promise<boolean | void>} step
 * @param {number} pause in milliseconds
 */
export async function poll(signal, step, pause = 700) {
  for (let first = true; !signal.aborted; first = false) {
    const began = performance.now();
    try {
      if ((first || !document.hidden) && await step()) return;
    } catch (error) {
      if (!(error instanceof Refusal) || error.status) throw error;
      update(banner, notice('failed', 'The daemon is not answering at this address',
        prose('This page is no longer live. `little dashboard` starts the daemon and prints its address.')));
    }
    await sleep(first ? pause : Math.min(Math.max(pause, 20 * (performance.now() - began)), 10000));
  }
}

/**
 * Wraps a task that controls may start at any time: one runs at once, and the last wish always runs.
 * @param {() => Promise<void>} task
 */
export function oneAtATime(task) {
  let last = Promise.resolve(), waiting = false;
  const run = () => {
    waiting = false;
    return task();
  };
  return () => {
    if (!waiting) last = last.then(run, run);
    waiting = true;
    return last;
  };
}
