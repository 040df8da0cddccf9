// The reverse of packing.py. A participant is unpacked only when shown.

async function unpack(id) {
  const deflated = Uint8Array.from(atob(document.getElementById(id).textContent), (c) => c.charCodeAt(0));
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  let offset = bytes.indexOf(10) + 1;
  const { facts, lengths } = JSON.parse(new TextDecoder().decode(bytes.subarray(0, offset)));
  for (const [name, length] of Object.entries(lengths)) {
    const column = new Uint8Array(4 * length);
    for (let plane = 0; plane < 4; plane++) {
      for (let i = 0; i < length; i++) column[4 * i + plane] = bytes[offset++];
    }
    facts[name] = new Float32Array(column.buffer);
  }
  return facts;
}

// The rows of a packed table that belong to the trial at this position.
function rowsOf(data, table, position) {
  const counts = data[`${table}.count`];
  const start = counts.subarray(0, position).reduce((sum, count) => sum + count, 0);
  const prefix = `${table}.`;
  const names = Object.keys(data).filter((name) => name.startsWith(prefix) && name !== `${table}.count`);
  return range(start, start + counts[position]).map((row) =>
    Object.fromEntries(names.map((name) => [name.slice(prefix.length), data[name][row]])),
  );
}
