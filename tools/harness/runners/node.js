// node.js PACKAGE_FOLDER PROVIDER: answers requests with ONNX.js or onnxruntime-web under node.
'use strict';

const path = require('path');
const readline = require('readline');
const {answer} = require('./engines');

async function main(folder, provider) {
  console.log = console.error;  // What the backend prints must not get among the answers.
  const engine = path.basename(folder);
  // Where there is a fetch, ONNX.js gives it the path of its .wasm file.
  if (engine === 'onnxjs') delete globalThis.fetch;
  const library = require(require.resolve(engine, {paths: [folder]}));
  process.stdout.write('ready\n');
  for await (const line of readline.createInterface({input: process.stdin})) {
    process.stdout.write(`${await answer(engine, library, provider, line)}\n`);
  }
}

main(...process.argv.slice(2));
