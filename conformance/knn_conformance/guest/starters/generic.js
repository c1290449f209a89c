// The generic profile: every metric, weighting and average. Ties go to the earlier row.
"use strict";

const DECLARATION = {
  profile: "generic",
  metrics: "euclidean,sqeuclidean,manhattan,chebyshev,minkowski,cosine,dot,hamming,jaccard,precomputed",
  scales: true,
  weights: "uniform,inverse,inverse-square",
  averages: "arithmetic,geometric,harmonic,median",
};

const sum = (values) => values.reduce((total, value) => total + value, 0);
const mean = (values) => sum(values) / values.length;
const largest = (values) => values.reduce((a, b) => Math.max(a, b));
const ascending = (a, b) => a - b;
// Text labels ascend by code point. JavaScript's own order is that of UTF-16.
const codePoints = (text) => Array.from(text, (c) => c.codePointAt(0).toString(16).padStart(6, "0")).join("");
const byLabel = (a, b) => (typeof a !== "string" ? a - b : codePoints(a) < codePoints(b) ? -1 : 1);
const classesOf = (labels) => [...new Set(labels)].sort(byLabel);

function dot(a, b) {
  let total = 0;
  for (let j = 0; j < a.length; j++) total += a[j] * b[j];
  return total;
}

// The gaps between two points along each axis, summed as powers. Under an infinite power, the largest.
function powerSum(a, b, scales, p) {
  let total = 0;
  for (let j = 0; j < a.length; j++) {
    const gap = scales ? Math.abs(a[j] - b[j]) / scales[j] : Math.abs(a[j] - b[j]);
    if (p === Infinity) total = Math.max(total, gap);
    else total += p === 1 ? gap : p === 2 ? gap * gap : gap ** p;
  }
  return total;
}

const METRICS = {
  sqeuclidean: (a, b, metric) => powerSum(a, b, metric.scales, 2),
  euclidean: (a, b, metric) => Math.sqrt(METRICS.sqeuclidean(a, b, metric)),
  manhattan: (a, b, metric) => powerSum(a, b, metric.scales, 1),
  chebyshev: (a, b, metric) => powerSum(a, b, metric.scales, Infinity),
  minkowski(a, b, metric) {
    if (metric.p === Infinity) return METRICS.chebyshev(a, b, metric);
    return powerSum(a, b, metric.scales, metric.p) ** (1 / metric.p);
  },
  cosine: (a, b) => Math.max(0, 1 - dot(a, b) / (Math.sqrt(dot(a, a)) * Math.sqrt(dot(b, b)))),
  dot: (a, b) => -dot(a, b),
  hamming: (a, b) => mean(a.map((value, j) => Number(value !== b[j]))),
  jaccard(a, b) {
    const shared = dot(a, b);
    const union = sum(a) + sum(b) - shared;
    return union ? (union - shared) / union : 0;
  },
};

function distances(z, x, metric) {
  if (metric.name === "precomputed") return z;
  return z.map((query) => x.map((point) => METRICS[metric.name](query, point, metric)));
}

// The rows that are no farther than a bound, nearest first.
function within(row, bound) {
  const found = [];
  for (let j = 0; j < row.length; j++) if (row[j] <= bound) found.push(j);
  return found.sort((a, b) => row[a] - row[b]);
}

const nearest = (row, k) => within(row, Float64Array.from(row).sort()[Math.min(k, row.length) - 1]).slice(0, k);

// `choose` takes one query's distances, and returns the rows to report.
function select(d, choose) {
  const indices = d.map(choose);
  return { indices, distances: indices.map((chosen, i) => chosen.map((j) => d[i][j])) };
}

function search({ z, x, k, metric }) {
  return select(distances(z, x, metric), (row) => nearest(row, k));
}

function searchSelf({ x, k, metric }) {
  // By index, not by position: a duplicate can come before the point itself.
  return select(distances(x, x, metric), (row, i) => nearest(row, k + 1).filter((j) => j !== i).slice(0, k));
}

function radius({ z, x, r, metric }) {
  return select(distances(z, x, metric), (row) => within(row, r));
}

function weightsOf(d, rule) {
  if (rule === "uniform") return d.map(() => 1);
  if (d.includes(0)) return d.map((value) => Number(value === 0));
  return d.map((value) => 1 / (rule === "inverse" ? value : value * value));
}

// Calls `combine` with the outcomes and the weights of each query's neighbours.
function aggregate(args, outcomes, combine) {
  const near = search(args);
  return near.indices.map((chosen, i) =>
    combine(chosen.map((j) => outcomes[j]), weightsOf(near.distances[i], args.weights)),
  );
}

function shares(args) {
  const classes = classesOf(args.labels);
  return aggregate(args, args.labels, (voters, w) =>
    classes.map((label) => sum(w.filter((_, j) => voters[j] === label)) / sum(w)),
  );
}

function classify(args) {
  const classes = classesOf(args.labels);
  return shares(args).map((row) => classes[row.indexOf(largest(row))]);
}

const AVERAGES = {
  arithmetic: (values, w) => dot(w, values) / sum(w),
  geometric: (values, w) => Math.exp(AVERAGES.arithmetic(values.map(Math.log), w)),
  harmonic: (values, w) => 1 / AVERAGES.arithmetic(values.map((value) => 1 / value), w),
  median(values, w) {
    const order = [...values.keys()].filter((j) => w[j] > 0).sort((a, b) => values[a] - values[b]);
    const half = sum(order.map((j) => w[j])) / 2;
    let reached = 0;
    for (const [place, j] of order.entries()) {
      reached += w[j];
      if (reached === half) return (values[j] + values[order[place + 1]]) / 2;
      if (reached > half) return values[j];
    }
  },
};

function regress(args) {
  return aggregate(args, args.y, AVERAGES[args.average]);
}

function centroid({ z, x, labels }) {
  const classes = classesOf(labels);
  const centroids = classes.map((label) => {
    const members = x.filter((_, i) => labels[i] === label);
    return members[0].map((_, j) => mean(members.map((point) => point[j])));
  });
  const found = search({ z, x: centroids, k: 1, metric: { name: "sqeuclidean" } });
  return found.indices.map(([winner]) => classes[winner]);
}

function lof(args) {
  const { indices, distances: d } = searchSelf(args);
  const reach = indices.map((chosen, i) => chosen.map((j, place) => Math.max(d[i][place], d[j].at(-1))));
  const density = reach.map((row) => 1 / mean(row));
  return indices.map((chosen, i) => {
    const around = mean(chosen.map((j) => density[j]));
    return around === Infinity && density[i] === Infinity ? 1 : around / density[i];
  });
}

function logKde({ z, x, h }) {
  const logNormaliser = (x[0].length / 2) * Math.log(2 * Math.PI * h * h);
  return distances(z, x, { name: "sqeuclidean" }).map((row) => {
    const exponents = row.map((value) => -value / (2 * h * h));
    // Taking out the largest exponent keeps the sum from underflowing far from the data.
    const peak = largest(exponents);
    return peak + Math.log(mean(exponents.map((value) => Math.exp(value - peak)))) - logNormaliser;
  });
}

function kde(args) {
  return logKde(args).map(Math.exp);
}

// The rarer metrics and operations are in files that may be left out. A mistake in one must not pass for that.
const rarer = ["more_metrics.js", "more_operations.js"].map((file) =>
  import(`./${file}`).catch((error) => {
    const isMissing = globalThis.process ? error.message.includes(`${file}' imported`) : error instanceof TypeError;
    if (!isMissing) throw error;
  }),
);
Promise.all([import("./knncheck_protocol.js"), ...rarer]).then(() => {
  globalThis.addMoreMetrics?.(DECLARATION, METRICS);
  const operations = { search, searchSelf, radius, classify, shares, regress, centroid, lof, kde, logKde };
  globalThis.addMoreOperations?.(DECLARATION, operations, distances);
  serveKnncheck(DECLARATION, operations);
});
