// Kiln's loader for models that were compiled with `--target wasm32`, for browsers and Node.js.
//
//   const model = await load(bytesOfModelWasm);
//   const { logits } = model.run({ image: { data: new Float32Array(3 * 224 * 224), shape: [1, 3, 224, 224] } });
//
// A tensor is { data, shape }, a sequence is an array, and an absent optional is null. Structures in the module's memory
// have the layout of ffi/abi.h on a 64-bit machine.

const FORMAT_VERSION = 1n;
const READER_VERSION = 1;
const CONTEXT_FUNCTIONS = 12;
const ALIGNMENT = 64;
const PAGE_BYTES = 65536;
const PACK_HEADER_BYTES = 4096;
const [TENSOR_TYPE, SEQUENCE_TYPE, OPTIONAL_TYPE] = [0, 2, 3];
const [TENSOR, SEQUENCE] = [7, 32];
const [TYPE_ERROR, INDEX_ERROR] = [3, 4];

// By DLPack's code and bits. Other floats of 16 bits come as their bits, and all narrower types as packed bytes.
const ARRAYS = {
  "0/8": Int8Array, "0/16": Int16Array, "0/32": Int32Array, "0/64": BigInt64Array,
  "1/32": Uint32Array, "1/64": BigUint64Array, "2/32": Float32Array, "2/64": Float64Array,
};
const arrayOf = ({ code, bits }) => ARRAYS[`${code}/${bits}`] ?? (bits === 16 ? Uint16Array : Uint8Array);
const bytesOf = (dtype, shape) => Math.ceil((shape.reduce((a, b) => a * b, 1) * dtype.bits) / 8);
const asBytes = (data) => {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data?.byteLength === undefined) throw new TypeError("expected the bytes of a file, as an ArrayBuffer or a Uint8Array");
  return new Uint8Array(data);
};
const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
const text = (bytes) => new TextDecoder().decode(bytes);

// The metadata, whose tags ffi/metadata.cc lists.

function takeNumber(bytes, at) {
  let number = 0n;
  for (let shift = 0n; at < bytes.length; shift += 7n) {
    number |= BigInt(bytes[at] & 127) << shift;
    if (bytes[at++] < 128) return [BigInt.asIntN(64, number), at];
  }
  throw new Error("the artifact is damaged: its metadata is malformed");
}

// `fields` has [name, reader] at each tag, and [name, [reader]] for a list.
const structure = (fields) => (bytes) => {
  const value = {};
  for (const [name, read] of Object.values(fields)) if (Array.isArray(read)) value[name] = [];
  for (let at = 0, tag, length; at < bytes.length; at += Number(length)) {
    [tag, at] = takeNumber(bytes, at);
    [length, at] = takeNumber(bytes, at);
    if (length < 0n) throw new Error("the artifact is damaged: its metadata is malformed");
    const [name, read] = fields[tag] ?? [];
    const content = bytes.subarray(at, at + Number(length));
    if (Array.isArray(read)) value[name].push(read[0](content));
    else if (read) value[name] = read(content);
  }
  return value;
};

const bigInteger = (bytes) => takeNumber(bytes, 0)[0];
const integer = (bytes) => Number(bigInteger(bytes));
const readDim = structure({ 1: ["extent", integer], 2: ["symbol", text], 3: ["min", integer], 4: ["max", integer] });
const readType = structure({
  1: ["kind", integer],
  2: ["dtype", structure({ 1: ["code", integer], 2: ["bits", integer] })],
  3: ["dims", (bytes) => structure({ 1: ["dims", [readDim]] })(bytes).dims],
  6: ["item", (bytes) => readType(bytes)],
});
const readValue = structure({ 1: ["name", text], 2: ["type", readType], 3: ["inPlace", integer] });
const readMetadata = structure({
  1: ["readerVersion", integer],
  2: ["contextFunctions", integer],
  6: ["entries", [structure({ 1: ["name", text], 2: ["inputs", [readValue]], 3: ["outputs", [readValue]] })]],
  8: ["separateWeights", structure({ 1: ["fingerprint", bigInteger], 2: ["bytes", integer] })],
});

function readPayload(file) {
  if (file.length < 48 || text(file.subarray(-8)) !== "KILNTAIL" || text(file.subarray(0, 4)) !== "\0asm") {
    throw new Error("not a Kiln artifact for WebAssembly, or one that was truncated or stripped");
  }
  const word = (bytes, index) => viewOf(bytes).getBigUint64(8 * index, true);
  const trailer = file.subarray(-48);
  if (word(trailer, 4) !== FORMAT_VERSION) throw new Error("the artifact needs a newer kiln.mjs");
  const payload = file.subarray(Number(word(trailer, 2)), -48);
  const metadata = readMetadata(payload.subarray(48, 48 + Number(word(payload, 2))));
  if (metadata.readerVersion > READER_VERSION || metadata.contextFunctions > CONTEXT_FUNCTIONS) {
    throw new Error("the artifact needs a newer kiln.mjs");
  }
  return { metadata, weights: payload.subarray(Number(word(payload, 4))) };
}

function readPack(file, wanted) {
  if (file.length < PACK_HEADER_BYTES || text(file.subarray(0, 8)) !== "KILNPACK") throw new Error("not a pack of weights");
  if (viewOf(file).getBigInt64(8, true) !== 1n) throw new Error("the pack needs a newer kiln.mjs");
  if (viewOf(file).getBigInt64(16, true) !== wanted.fingerprint) throw new Error("the pack was made for another artifact");
  if (file.length !== PACK_HEADER_BYTES + wanted.bytes + 8) throw new Error("the pack is truncated or damaged");
  return file.subarray(PACK_HEADER_BYTES, -8);
}

// The module's memory. What a run takes comes back all at once, and counted blocks are reused within it.
class Heap {
  constructor(memory, start) {
    this.memory = memory;
    this.reset(start);
  }

  reset(top) {
    [this.top, this.counted, this.unused] = [top, new Map(), new Map()];
  }

  bytes = (address, count) => new Uint8Array(this.memory.buffer, address >>> 0, count);
  get view() { return new DataView(this.memory.buffer); }
  readIntegers = (address, count) => Array.from({ length: count }, (_, i) => this.view.getBigInt64((address >>> 0) + 8 * i, true));
  readText = (address) => text(this.bytes(address, this.bytes(address).indexOf(0)));

  take(count) {
    const address = Math.ceil(this.top / ALIGNMENT) * ALIGNMENT;
    if (!(count >= 0 && address + count < 2 ** 32)) throw new RangeError(`cannot allocate ${count} bytes`);
    const lacking = address + count - this.memory.buffer.byteLength;
    if (lacking > 0) this.memory.grow(Math.ceil(lacking / PAGE_BYTES));
    this.top = address + count;
    return address;
  }

  put(data) {
    const address = this.take(data.byteLength);
    this.bytes(address, data.byteLength).set(asBytes(data));
    return address;
  }

  putWords = (words) => this.put(BigInt64Array.from(words, BigInt));

  allocate(count) {
    const size = count < 0 ? count : 2 ** Math.ceil(Math.log2(count + 1));
    const address = this.unused.get(size)?.pop() ?? this.take(size);
    this.counted.set(address, { size, references: 1 });
    return address;
  }

  retain = (address) => ++this.counted.get(address >>> 0).references;

  release(address) {
    const block = this.counted.get(address >>> 0);
    if (--block.references > 0) return;
    if (!this.unused.has(block.size)) this.unused.set(block.size, []);
    this.unused.get(block.size).push(address >>> 0);
  }
}

const present = (type) => (type.kind === OPTIONAL_TYPE ? type.item : type);
const innermost = (type) => (type.item ? innermost(type.item) : type);

function checkTensor(label, type, value, symbols) {
  const Elements = arrayOf(type.dtype);
  const { data, shape } = value ?? {};
  if (data?.[Symbol.toStringTag] !== Elements.name || !Array.isArray(shape) || !shape.every((n) => Number.isSafeInteger(n) && n >= 0)) {
    throw new TypeError(`${label}: expected { data: ${Elements.name}, shape: [whole numbers] }`);
  }
  const admits = ({ extent, symbol, min = 0, max = Infinity }, axis) => {
    if (extent === undefined && symbol && !symbols.has(symbol)) symbols.set(symbol, shape[axis]);
    return shape[axis] === (extent ?? symbols.get(symbol) ?? shape[axis]) && shape[axis] >= min && shape[axis] <= max;
  };
  if (type.dims && !(type.dims.length === shape.length && type.dims.every(admits))) {
    const spell = ({ extent, symbol, min = 0, max = "" }) =>
      extent ?? `${symbol || "?"}${min || max !== "" ? `:${min}..${max}` : ""}${symbols.has(symbol) ? ` = ${symbols.get(symbol)}` : ""}`;
    throw new RangeError(`${label}: expected the shape [${type.dims.map(spell).join(", ")}], got [${shape.join(", ")}]`);
  }
  if (data.byteLength !== bytesOf(type.dtype, shape)) {
    throw new RangeError(`${label}: ${data.length} elements do not make the shape [${shape.join(", ")}]`);
  }
}

// One call of an entry, which is also the context that its code calls.
class Run {
  constructor(heap, table, entry) {
    Object.assign(this, { heap, table, entry, outputs: [], state: [], symbols: new Map(), scratch: { bytes: -1 } });
  }

  // Returns the two words of a KilnAny.
  pass(label, declared, value, inPlace) {
    if (declared.kind === OPTIONAL_TYPE && value == null) return [0, 0];
    const type = present(declared);
    if (type.kind === SEQUENCE_TYPE) {
      if (!Array.isArray(value)) throw new TypeError(`${label}: expected an array`);
      const items = value.flatMap((item, i) => this.pass(`${label}: item ${i}`, type.item, item, inPlace));
      return [SEQUENCE, this.heap.putWords([this.heap.putWords(items), value.length])];
    }
    if (type.kind !== TENSOR_TYPE) throw new TypeError(`${label}: JavaScript can pass only tensors`);
    checkTensor(label, type, value, this.symbols);
    const data = this.heap.put(value.data);
    if (inPlace) this.state.push([value.data, data]);
    const cpu = 1;
    return [TENSOR, this.heap.putWords([data, cpu, value.shape.length, this.heap.putWords(value.shape), 0, 0])];
  }

  place(index, rank, extents) {
    const { dtype } = innermost(this.entry.outputs[index].type);
    const shape = this.heap.readIntegers(extents, rank).map(Number);
    return { dtype, shape, address: this.heap.take(bytesOf(dtype, shape)) };
  }

  collect(output) {
    if (output === null || Array.isArray(output)) return output && output.map((item) => this.collect(item));
    const { dtype, shape, address } = output;
    return { data: new (arrayOf(dtype))(this.heap.bytes(address, bytesOf(dtype, shape)).slice().buffer), shape };
  }

  // KilnContext's functions, in its order.
  functions = [
    (context, task, closure, scratchBytes) => {
      const bytes = Number(scratchBytes);
      if (bytes > this.scratch.bytes) this.scratch = { bytes, address: this.heap.take(bytes) };
      return this.table.get(task)(context, closure, 0, 1, this.scratch.address);
    },
    (_, device, bytes) => this.heap.take(Number(bytes)),
    (_, device, bytes) => this.heap.allocate(Number(bytes)),
    (_, block) => this.heap.retain(block),
    (_, block) => this.heap.release(block),
    (_, index, rank, extents) => (this.outputs[index] = this.place(index, rank, extents)).address,
    (_, kind, message, values, count) => {
      const details = this.heap.readIntegers(values, count);
      const filled = this.heap.readText(message).replace(/{{|}}|{}/g, (mark) => (mark === "{}" ? details.shift() : mark[0]));
      this.error ??= new (kind === TYPE_ERROR ? TypeError : kind === INDEX_ERROR ? RangeError : Error)(filled);
    },
    null,
    (_, name) => {
      this.error ??= new Error(`the model calls \`${this.heap.readText(name)}\`, which this host does not have`);
      return 1;
    },
    (_, index) => void (this.outputs[index] = []),
    (_, index, rank, extents) => {
      this.outputs[index].push(this.place(index, rank, extents));
      return this.outputs[index].at(-1).address;
    },
    (_, index, value) => {
      if (value === 0) this.outputs[index] = null;
      else this.error ??= new TypeError("JavaScript can take only tensors");
      return Number(value !== 0);
    },
  ];
}

/**
 * @param {ArrayBuffer | Uint8Array} artifact the bytes of a .wasm file
 * @param {{weights?: ArrayBuffer | Uint8Array}} options the bytes of its .weights file, if they are kept apart
 */
export async function load(artifact, { weights } = {}) {
  const payload = readPayload(asBytes(artifact));
  const { entries, separateWeights } = payload.metadata;
  if (Boolean(separateWeights) !== Boolean(weights)) {
    throw new Error(weights ? "the artifact holds its own weights" : "the artifact's weights are kept apart; pass { weights }");
  }
  let current;
  const imports = new Proxy({}, { get: (_, index) => (...args) => current.functions[index](...args) });
  const { exports } = (await WebAssembly.instantiate(asBytes(artifact), { kiln: imports })).instance;
  const table = exports.__indirect_function_table;
  const heap = new Heap(exports.memory, exports.__heap_base.value);
  const weightsAddress = heap.put(weights ? readPack(asBytes(weights), separateWeights) : payload.weights);
  const start = heap.top;
  const stackTop = exports.__stack_pointer.value;
  const code = heap.readIntegers(heap.view.getUint32(exports.__kiln_model.value + 8, true), entries.length);

  const describe = ({ name, type }) => {
    const { dtype, dims } = innermost(type);
    return { name, array: arrayOf(dtype), shape: dims?.map(({ extent, symbol }) => extent ?? (symbol || null)) ?? null };
  };
  const signatures = entries.map(({ name, inputs, outputs }) => ({ name, inputs: inputs.map(describe), outputs: outputs.map(describe) }));

  // Takes and returns objects that are keyed by the model's names. The outputs are the caller's own copies.
  function run(inputs, entryName = entries[0].name) {
    const index = entries.findIndex(({ name }) => name === entryName);
    if (index < 0) throw new Error(`the model has no entry \`${entryName}\``);
    const entry = entries[index];
    const names = entry.inputs.map(({ name }) => name);
    const given = new Map(Object.entries(inputs ?? {}));
    const unknown = [...given.keys()].find((name) => !names.includes(name));
    if (unknown !== undefined) throw new TypeError(`there is no input \`${unknown}\`; the model takes ${names.join(", ")}`);
    heap.reset(start);
    // An exception that passed through the module has left its stack in use.
    exports.__stack_pointer.value = stackTop;
    current = new Run(heap, table, entry);
    const args = entry.inputs.flatMap(({ name, type, inPlace }) => current.pass(`input \`${name}\``, type, given.get(name), inPlace));
    const status = table.get(Number(code[index]))(exports.__kiln_context.value, weightsAddress, heap.putWords(args), names.length);
    if (status !== 0) throw current.error ?? new Error("the model failed without saying why");
    for (const [data, address] of current.state) asBytes(data).set(heap.bytes(address, data.byteLength));
    return Object.fromEntries(entry.outputs.map(({ name }, i) => [name, current.collect(current.outputs[i])]));
  }

  return { entries: signatures, inputs: signatures[0].inputs, outputs: signatures[0].outputs, run };
}
