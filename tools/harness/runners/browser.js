// browser.js CHROMIUM BUNDLE ENGINE: answers requests with a WebGL backend, in headless Chromium on a software GPU.
// The page posts each answer to a server on the loopback address, and gets the next request in return.
'use strict';

const {randomUUID} = require('crypto');
const fs = require('fs');
const http = require('http');
const path = require('path');
const readline = require('readline');
const {text} = require('stream/consumers');
const {launch} = require('./chromium');

const [chromium, bundle, engine] = process.argv.slice(2);
const root = `/${randomUUID()}/`;  // Known only to our own browser.

const PAGE = `<!doctype html><meta charset="utf-8"><body>
<script src="bundle.js"></script>
<script src="engines.js"></script>
<script type="module">
  let body = document.createElement('canvas').getContext('webgl2') ? 'ready' : 'no WebGL 2';
  for (;;) {
    const request = await (await fetch('exchange', {method: 'POST', body})).text();
    body = await answer('${engine}', window.ort ?? window.onnx, 'webgl', request);
  }
</script>`;

const FILES = new Map([
  [root, ['text/html', PAGE]],
  [`${root}bundle.js`, ['text/javascript', fs.readFileSync(bundle)]],
  [`${root}engines.js`, ['text/javascript', fs.readFileSync(path.join(__dirname, 'engines.js'))]],
]);

const requests = readline.createInterface({input: process.stdin})[Symbol.asyncIterator]();
let browser;

const server = http.createServer(async (request, response) => {
  if (FILES.has(request.url)) {
    const [type, content] = FILES.get(request.url);
    response.writeHead(200, {'Content-Type': type}).end(content);
  } else if (request.url === `${root}exchange`) {
    process.stdout.write(`${await text(request)}\n`);
    const {value, done} = await requests.next();
    if (done) {
      browser.kill();
    } else {
      response.end(value);
    }
  } else {
    response.writeHead(404).end();
  }
});
server.keepAliveTimeout = 0;
server.listen(0, '127.0.0.1', () => browser = launch(chromium, [`http://127.0.0.1:${server.address().port}${root}`]));
