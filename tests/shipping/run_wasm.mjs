// run_wasm.mjs MODEL.wasm '[[name, shape], ...]': reads in0, in1... beside it, writes out0... and prints their shapes.
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const [artifact, shapes] = process.argv.slice(2);
const beside = (name) => join(dirname(artifact), name);
const { load } = await import(beside("kiln.mjs"));
const model = await load(readFileSync(artifact));

const inputs = JSON.parse(shapes).map(([name, shape], index) => {
  const { array } = model.inputs.find((input) => input.name === name);
  return [name, { data: new array(new Uint8Array(readFileSync(beside(`in${index}`))).buffer), shape }];
});
const results = model.run(Object.fromEntries(inputs));
model.outputs.forEach(({ name }, index) => writeFileSync(beside(`out${index}`), results[name].data));
console.log(JSON.stringify(model.outputs.map(({ name }) => results[name].shape)));
