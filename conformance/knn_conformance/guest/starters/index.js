// The index profile: a Map of rows, searched by brute force. Put your store in its place.
"use strict";

// An id of 2^53 or more arrives as a BigInt, and may be returned as one.
const DECLARATION = { profile: "index", metrics: "euclidean,cosine", filters: true, ids: "int64" };

const dot = (a, b) => a.reduce((total, value, j) => total + value * b[j], 0);
const METRICS = {
  euclidean: (a, b) => Math.sqrt(a.reduce((total, value, j) => total + (value - b[j]) ** 2, 0)),
  cosine: (a, b) => 1 - dot(a, b) / (Math.sqrt(dot(a, a)) * Math.sqrt(dot(b, b))),
};

async function formulaFor(metric) {
  if (METRICS[metric.name] && !metric.box) return METRICS[metric.name];
  await import("./more_metrics.js"); // `knncheck init --metrics` writes it.
  const all = { ...METRICS };
  addMoreMetrics({}, all);
  return (a, b) => all[metric.name](a, b, metric);
}

let distance, rows;

function write({ ids, x, tags }) {
  ids.forEach((id, i) => rows.set(id, { id, point: x[i], tag: tags[i] }));
}

// `choose` takes one query's matching rows, nearest first, and returns those to report.
function select(z, where, choose) {
  const matching = [...rows.values()].filter(({ tag }) => where === null || where.tags.includes(tag));
  const lists = z.map((query) =>
    choose(matching.map(({ id, point }) => ({ id, d: distance(query, point) })).sort((a, b) => a.d - b.d)),
  );
  return { ids: lists.map((list) => list.map(({ id }) => id)), distances: lists.map((list) => list.map(({ d }) => d)) };
}

// Delete the operations that your store lacks. Only create, add and query are required.
const OPERATIONS = {
  async create({ metric }) {
    [distance, rows] = [await formulaFor(metric), new Map()];
  },
  add: write,
  update: write,
  remove: ({ ids }) => ids.forEach((id) => rows.delete(id)),
  query: ({ z, k, where }) => select(z, where, (list) => list.slice(0, k)),
  within: ({ z, r, where }) => select(z, where, (list) => list.filter(({ d }) => d <= r)),
  count: () => rows.size,
  // Save the index, drop it, and load it again.
  reload() {
    rows = structuredClone(rows);
  },
  // Optimise or rebuild it.
  compact() {
    rows = new Map(rows);
  },
};

import("./knncheck_protocol.js").then(() => serveKnncheck(DECLARATION, OPERATIONS));
