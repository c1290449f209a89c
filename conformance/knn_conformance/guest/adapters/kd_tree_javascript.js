// The npm package kd-tree-javascript. It has no filter, no update and no count.
"use strict";

const sum = (a, b, term) => axes.reduce((total, axis) => total + term(a[axis] - b[axis]), 0);
const METRICS = {
  euclidean: (a, b) => Math.sqrt(sum(a, b, (gap) => gap * gap)),
  sqeuclidean: (a, b) => sum(a, b, (gap) => gap * gap),
  manhattan: (a, b) => sum(a, b, Math.abs),
};

let axes, distance, tree, points;

async function main() {
  const { createRequire } = await import("node:module");
  // The library is the user's, so it is looked up from their folder and NODE_PATH, not from this file.
  const { kdTree } = createRequire(`${process.cwd()}/`)("kd-tree-javascript");

  const operations = {
    create({ dimensions, metric }) {
      [axes, distance, points] = [[...Array(dimensions).keys()], METRICS[metric.name], new Map()];
      tree = new kdTree([], distance, axes);
    },
    // The first rows go to the constructor, which builds a balanced tree.
    add({ ids, x }) {
      const added = ids.map((id, row) => ({ ...x[row], id }));
      if (points.size === 0) tree = new kdTree([...added], distance, axes);
      else added.forEach((point) => tree.insert(point));
      added.forEach((point) => points.set(point.id, point));
    },
    // It removes a point by reference.
    remove({ ids }) {
      ids.forEach((id) => tree.remove(points.get(id)));
    },
    // It promises no order, and returns its heap as it stands.
    query({ z, k }) {
      const lists = z.map((query) => tree.nearest(query, k).sort((a, b) => a[1] - b[1]));
      return {
        ids: lists.map((list) => list.map(([point]) => point.id)),
        distances: lists.map((list) => list.map(([, d]) => d)),
      };
    },
  };

  await import("../starters/knncheck_protocol.js");
  await serveKnncheck({ profile: "index", metrics: Object.keys(METRICS).join(), ids: "int64" }, operations);
}

main();
