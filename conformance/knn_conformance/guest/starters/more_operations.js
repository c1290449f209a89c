// The generic starter's rarer operations. They build on its functions, and it works without them.
// With no import or export statement, this file loads as any kind of module.
"use strict";

const sum = (values) => values.reduce((total, value) => total + value, 0);
const mean = (values) => sum(values) / values.length;
const ball = (p) => (p < 2 ? p + 1 : (ball(p - 2) * 2 * Math.PI) / p); // The volume at radius 1.
const factorial = (p) => (p ? p * factorial(p - 1) : 1);

// Each is a function of the distance over h, and its integral over p dimensions.
const KERNELS = {
  gaussian: [(t) => Math.exp((-t * t) / 2), (p) => (2 * Math.PI) ** (p / 2)],
  tophat: [(t) => Number(t < 1), ball],
  epanechnikov: [(t) => Math.max(1 - t * t, 0), (p) => (ball(p) * 2) / (p + 2)],
  exponential: [(t) => Math.exp(-t), (p) => ball(p) * factorial(p)],
  linear: [(t) => Math.max(1 - t, 0), (p) => ball(p) / (p + 1)],
};

// Adds the operations, and the claims that go with them, to the starter's own.
globalThis.addMoreOperations = (declaration, operations, distances) => {
  const { search, searchSelf, classify, regress: oneOutput } = operations;

  function regress(args) {
    if (!Array.isArray(args.y[0])) return oneOutput(args);
    const columns = args.y[0].map((_, j) => oneOutput({ ...args, y: args.y.map((row) => row[j]) }));
    return args.z.map((_, i) => columns.map((column) => column[i]));
  }

  // A query with k rows in range is answered as by its k nearest, and one with none gets null.
  const inRange = (predict) => (args) =>
    distances(args.z, args.x, args.metric).map((row) => {
      const k = row.filter((d) => d <= args.r).length;
      return k ? predict({ ...args, z: [row], k, metric: { name: "precomputed" } })[0] : null;
    });

  function novelty(args) {
    const [fitted, near] = [searchSelf(args), search(args)];
    const [theirs, own] = [fitted, near].map(({ indices, distances: d }) =>
      indices.map((chosen, i) => 1 / mean(chosen.map((j, at) => Math.max(d[i][at], fitted.distances[j].at(-1))))),
    );
    return near.indices.map((chosen, i) => {
      const around = mean(chosen.map((j) => theirs[j]));
      return around === Infinity && own[i] === Infinity ? 1 : around / own[i];
    });
  }

  function density({ z, x, h, kernel, sampleWeights }) {
    const [shape, volume] = KERNELS[kernel];
    const w = sampleWeights ?? x.map(() => 1);
    const normaliser = sum(w) * volume(x[0].length) * h ** x[0].length;
    return distances(z, x, { name: "euclidean" }).map((row) => sum(row.map((d, j) => w[j] * shape(d / h))) / normaliser);
  }

  Object.assign(declaration, { kernels: Object.keys(KERNELS), multi_output: true });
  Object.assign(operations, {
    radiusClassify: inRange(classify), radiusRegress: inRange(regress), novelty, density,
    ...operations, // The starter's own function, if it has one, is judged.
    regress,
  });
};
