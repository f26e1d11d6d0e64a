// Puts question.json to model.onnx, a text classifier converted for `onnxjs`, and shows the answer.

// By default ONNX.js gives up on wasm after 5 s, which a busy machine can need.
onnx.backend.wasm.initTimeout = 60000;

async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: ${response.status} ${response.statusText}`);
  return response;
}

async function classify(inputs, backendHint) {
  const started = performance.now();
  // With no hint, ONNX.js takes the first of webgl, wasm and cpu that starts.
  const session = backendHint ? new onnx.InferenceSession({backendHint}) : new onnx.InferenceSession();
  await session.loadModel(await (await download('model.onnx')).arrayBuffer());
  const loaded = performance.now();

  // Inputs go in the model's order, as int32 where it declares int64, and in the sizes that it was converted for.
  const tensors = Object.values(inputs).map(row => new onnx.Tensor(Int32Array.from(row), 'int32', [1, row.length]));
  const [output] = (await session.run(tensors)).values();
  const logits = [...output.data];
  return {logits, backend: backendOf(session), load: loaded - started, run: performance.now() - loaded};
}

// The public API does not tell which backend a session got.
function backendOf(session) {
  return ['webgl', 'wasm', 'cpu'].find(name => onnx.backend[name] === session.session.sessionHandler.backend);
}

function softmax(logits) {
  const powers = logits.map(logit => Math.exp(logit - Math.max(...logits)));
  const total = powers.reduce((a, b) => a + b);
  return powers.map(power => power / total);
}

function show(id, text) { document.getElementById(id).textContent = text; }

function showResult(labels, {logits, backend, load, run}) {
  softmax(logits).forEach((probability, i) => {
    const row = document.getElementById('scores').insertRow();
    for (const text of [labels[i], `${(100 * probability).toFixed(2)}%`, logits[i].toPrecision(9)]) {
      row.insertCell().textContent = text;
    }
  });
  show('answer', labels[logits.indexOf(Math.max(...logits))]);
  show('backend', backend);
  show('load', (load / 1000).toFixed(1));
  show('run', (run / 1000).toFixed(1));
  show('status', '');
  document.getElementById('result').hidden = false;
}

try {
  const question = await (await download('question.json')).json();
  show('text', question.text);
  showResult(question.labels, await classify(question.inputs, new URLSearchParams(location.search).get('backend')));
} catch (error) {
  show('status', `Failed: ${error.message ?? error}`);
} finally {
  document.querySelector('main').ariaBusy = false;
}
