// Starts headless Chromium with a software GPU, a profile of its own, and no name resolution.
'use strict';

const {spawn} = require('child_process');
const fs = require('fs');
const os = require('os');
const path = require('path');

// This process ends with the browser. `pipes` become the browser's file descriptors from 3 on.
function launch(chromium, args, pipes = []) {
  const profile = fs.mkdtempSync(path.join(os.tmpdir(), 'onnxfit-chromium-'));
  const flags = [
    '--headless', '--use-angle=swiftshader', '--enable-unsafe-swiftshader', '--disable-gpu-watchdog', '--no-first-run',
    '--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync',
    '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', `--user-data-dir=${profile}`
  ];
  if (process.getuid?.() === 0) flags.push('--no-sandbox');  // Chromium has no sandbox for root.
  return spawn(chromium, [...flags, ...args], {stdio: ['ignore', 'ignore', 'inherit', ...pipes]}).on('exit', () => {
    fs.rmSync(profile, {recursive: true, force: true, maxRetries: 5});
    process.exit();
  });
}

module.exports = {launch};
