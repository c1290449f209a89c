// Serves a candidate's functions to knncheck: on standard input and output under Node, and through
// `knncheckAnswer` in a browser. With no import or export statement, it loads as any kind of module.
"use strict";

const NON_FINITE = { nan: NaN, inf: Infinity, "-inf": -Infinity };

function decode(line) {
  // A reviver slows parsing several times over, so it runs only where it has work.
  if (!line.includes('"$float"') && !line.includes('"$int"')) return JSON.parse(line);
  return JSON.parse(line, (_, value) => {
    if (value?.$int) return BigInt(value.$int);
    return value?.$float ? NON_FINITE[value.$float] : value;
  });
}

function encode(reply) {
  return JSON.stringify(reply, (_, value) => {
    if (typeof value === "bigint") return { $int: String(value) };
    if (typeof value !== "number" || Number.isFinite(value)) return value;
    return { $float: Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf" };
  });
}

// Each operation takes one object of named arguments. It refuses them by throwing.
globalThis.serveKnncheck = async (declaration, operations) => {
  async function answer(line) {
    const { id, op, args } = decode(line);
    if (op === "hello") return encode({ protocol: 1, operations: Object.keys(operations), ...declaration });
    try {
      return encode({ id, result: (await operations[op](args)) ?? null });
    } catch (error) {
      if (error instanceof ReferenceError) throw error; // A misspelt name must not pass for a refusal.
      return encode({ id, error: String(error), traceback: error?.stack });
    }
  }

  if (!globalThis.process?.stdin) {
    globalThis.knncheckAnswer = answer;
    return;
  }
  console.log = console.info = console.debug = console.error; // Standard output is the wire.
  const { createInterface } = await import("node:readline");
  for await (const line of createInterface({ input: process.stdin })) {
    process.stdout.write((await answer(line)) + "\n");
  }
};
