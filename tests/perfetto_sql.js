// Loads a trace into Perfetto's own trace processor, and prints the rows of some queries as one JSON list.
// usage: perfetto_sql.js ENGINE_FOLDER TRACE SQL...
// Each query gives one column of JSON. `./dev perfetto` fetches the engine, as Perfetto's web page uses it.
const fs = require('fs');
const path = require('path');
const vm = require('vm');

const [engineFolder, tracePath, ...queries] = process.argv.slice(2);
// Methods of Perfetto's RPC protocol.
const APPEND = 1;
const FINALIZE = 2;
const QUERY = 3;

function varint(value) {
  const bytes = [];
  for (; value > 127; value = Math.floor(value / 128)) bytes.push((value % 128) | 128);
  return Buffer.from([...bytes, value]);
}
const number = (id, value) => Buffer.concat([varint(id * 8), varint(value)]);
function nested(id, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([varint(id * 8 + 2), varint(body.length), body]);
}

// The engine expects a web worker's globals.
const worker = Object.assign(global, {
  self: global, importScripts() {}, location: {href: ''}, fetch: undefined,
  XMLHttpRequest: class {
    open(_method, url) { this.url = url; }
    send() { this.response = fs.readFileSync(path.join(engineFolder, this.url)); }
  },
});
console.log = console.warn = () => {};
vm.runInThisContext(fs.readFileSync(path.join(engineFolder, 'engine_bundle.js'), 'utf8'));

// It starts asynchronously.
setTimeout(() => {
  let replies = [];
  let sequence = 0;
  const port = {postMessage: (data) => replies.push(Buffer.from(data))};
  worker.onmessage({data: port});
  const call = (method, ...fields) => {
    replies = [];
    port.onmessage({data: new Uint8Array(nested(1, number(1, sequence++), number(2, method), ...fields))});
    return Buffer.concat(replies).toString('latin1');
  };
  const trace = fs.readFileSync(tracePath);
  for (let at = 0; at < trace.length; at += 1 << 20) call(APPEND, nested(101, trace.subarray(at, at + (1 << 20))));
  call(FINALIZE);
  // In hexadecimal, an answer can be found in the reply without decoding that.
  const answers = queries.map((sql) => {
    const reply = call(QUERY, nested(103, nested(1,
      `with rows(row) as (${sql}) select '<<' || hex(json_group_array(json(row))) || '>>' as answer from rows`)));
    const answer = reply.match(/<<([0-9A-F]+)>>/);
    if (!answer) throw new Error(`the query failed: ${reply.replace(/[^ -~]/g, '')}`);
    return Buffer.from(answer[1], 'hex').toString('utf8');
  });
  process.stdout.write(`[${answers.join(',')}]\n`);
}, 300);
