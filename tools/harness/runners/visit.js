// visit.js CHROMIUM URL EXPRESSION SECONDS: opens a page in headless Chromium, and prints {"value": ...} once the
// expression is not null there, or {"error": TEXT} if the page crashes or the time runs out.
'use strict';

const {setTimeout: sleep} = require('timers/promises');
const {launch} = require('./chromium');

const [chromium, url, expression, seconds] = process.argv.slice(2);
const browser = launch(chromium, ['--remote-debugging-pipe', 'about:blank'], ['pipe', 'pipe']);
const [, , , commands, events] = browser.stdio;
commands.on('error', () => {});  // The browser has gone, which ends this process too.

// The DevTools protocol: JSON messages, each ended by a NUL.
const waiting = [];
function send(method, params, sessionId) {
  commands.write(`${JSON.stringify({id: waiting.length, method, params, sessionId})}\0`);
  return new Promise(resolve => waiting.push(resolve));
}

function finish(outcome) {
  console.log(JSON.stringify(outcome));
  send('Browser.close');
  setTimeout(() => browser.kill('SIGKILL'), 20000);
}

let crash;
const crashed = new Promise((_, reject) => crash = reject);
let unread = '';
events.setEncoding('utf8').on('data', chunk => {
  const messages = (unread + chunk).split('\0');
  unread = messages.pop();
  for (const {id, method, result} of messages.map(message => JSON.parse(message))) {
    if (method === 'Inspector.targetCrashed') crash(new Error('The page crashed.'));
    waiting[id]?.(result);
  }
});

async function visit() {
  const {targetId} = await send('Target.createTarget', {url});
  const {sessionId} = await send('Target.attachToTarget', {targetId, flatten: true});
  await send('Inspector.enable', {}, sessionId);
  for (;; await sleep(200)) {
    // While the page is being loaded there may be no result at all.
    const value = (await send('Runtime.evaluate', {expression, returnByValue: true}, sessionId))?.result.value;
    if (value != null) return value;
  }
}

const late = sleep(1000 * seconds).then(() => Promise.reject(new Error(`No answer in ${seconds} s.`)));
Promise.race([visit(), crashed, late]).then(value => finish({value}), error => finish({error: error.message}));
