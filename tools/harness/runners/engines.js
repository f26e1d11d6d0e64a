// Answers requests with ONNX.js or onnxruntime-web, under node or in a page. onnxfit.probe.runner has the protocol.
'use strict';

const ARRAYS = {
  bool: Uint8Array,
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
};

function fromBase64(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

function toBase64(array) {
  const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
  const chunk = 8192;
  let binary = '';
  for (let i = 0; i < bytes.length; i += chunk) binary += String.fromCharCode(...bytes.subarray(i, i + chunk));
  return btoa(binary);
}

const elements = tensor => new ARRAYS[tensor.type](fromBase64(tensor.data).buffer);
const encode = tensor => ({type: tensor.type, dims: tensor.dims, data: toBase64(tensor.data)});

// Each opens a session on a model's bytes.
const ENGINES = {
  async 'onnxjs'(library, provider, model) {
    const session = new library.InferenceSession({backendHint: provider});
    await session.loadModel(model);
    return {
      async run(inputs) {
        const feed = inputs.map(input => new library.Tensor(elements(input), input.type, input.dims));
        return [...(await session.run(feed)).values()];
      },
      // The public class has no way to free a session's textures and shaders.
      release: () => session.session.sessionHandler.dispose(),
    };
  },

  async 'onnxruntime-web'(library, provider, model, optimise) {
    library.env.wasm.numThreads = 1;
    const options = {executionProviders: [provider], logSeverityLevel: 4};
    if (!optimise) options.graphOptimizationLevel = 'disabled';
    const session = await library.InferenceSession.create(model, options);
    return {
      async run(inputs) {
        const feed = inputs.map(input => [input.name, new library.Tensor(input.type, elements(input), input.dims)]);
        const outputs = await session.run(Object.fromEntries(feed));
        return session.outputNames.map(name => outputs[name]);
      },
      release: () => session.release(),
    };
  },
};

async function answer(engine, library, provider, line) {
  const request = JSON.parse(line);
  let session;
  try {
    session = await ENGINES[engine](library, provider, fromBase64(request.model), request.optimise);
    const runs = [];
    for (const inputs of request.runs) runs.push((await session.run(inputs)).map(encode));
    return JSON.stringify({runs});
  } catch (error) {
    // A trap leaves a WebAssembly module's memory in no known state.
    const restart = error instanceof WebAssembly.RuntimeError || /abort\(/.test(error);
    return JSON.stringify({error: String(error?.message ?? error), restart});
  } finally {
    await session?.release();
  }
}

if (typeof module !== 'undefined') module.exports = {answer};
