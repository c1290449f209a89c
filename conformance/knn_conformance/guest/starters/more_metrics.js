// The metrics that a starter leaves out, and norms in a periodic box. It works without them.
"use strict";

// Adds them, and the claims that go with them, to the starter's own.
globalThis.addMoreMetrics = (declaration, metrics) => {
  function total(a, term) {
    let sum = 0;
    for (let j = 0; j < a.length; j++) sum += term(j);
    return sum;
  }

  function centred(a) {
    const mean = total(a, (j) => a[j]) / a.length;
    return a.map((value) => value - mean);
  }

  const more = {
    haversine([lat, lon], [otherLat, otherLon]) {
      const [rise, turn] = [Math.sin((lat - otherLat) / 2), Math.sin((lon - otherLon) / 2)];
      const h = rise * rise + Math.cos(lat) * Math.cos(otherLat) * turn * turn;
      return 2 * Math.asin(Math.sqrt(Math.min(Math.max(h, 0), 1))); // Rounding can take h past 1 at the antipode.
    },
    mahalanobis(a, b, { inverse_covariance: matrix }) {
      const gaps = a.map((value, j) => value - b[j]);
      return Math.sqrt(Math.max(0, total(a, (i) => gaps[i] * total(a, (j) => matrix[i][j] * gaps[j]))));
    },
    canberra: (a, b) => total(a, (j) => Math.abs(a[j] - b[j]) / (Math.abs(a[j]) + Math.abs(b[j]) || 1)),
    braycurtis: (a, b) => total(a, (j) => Math.abs(a[j] - b[j])) / total(a, (j) => Math.abs(a[j] + b[j])),
    correlation: (a, b) => metrics.cosine(centred(a), centred(b)),
  };

  // The generic starter has these itself, and the index starter does not.
  const powerSum = (a, b, p) => total(a, (j) => Math.abs(a[j] - b[j]) ** p);
  const differing = (a, b) => total(a, (j) => Number(a[j] !== b[j]));
  metrics.sqeuclidean ??= (a, b) => powerSum(a, b, 2);
  metrics.manhattan ??= (a, b) => powerSum(a, b, 1);
  metrics.chebyshev ??= (a, b) => a.reduce((most, value, j) => Math.max(most, Math.abs(value - b[j])), 0);
  metrics.minkowski ??= (a, b, { p }) => (p === Infinity ? metrics.chebyshev(a, b, {}) : powerSum(a, b, p) ** (1 / p));
  metrics.dot ??= (a, b) => -total(a, (j) => a[j] * b[j]);
  metrics.hamming ??= (a, b) => differing(a, b) / a.length;
  metrics.jaccard ??= (a, b) => differing(a, b) / (total(a, (j) => a[j] || b[j]) || 1);

  // In a box, a norm measures the gaps that go the shorter way round.
  for (const name of ["euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski"]) {
    const norm = metrics[name];
    metrics[name] = (a, b, metric) => {
      if (!metric.box) return norm(a, b, metric);
      const gaps = a.map((value, j) => Math.min(Math.abs(value - b[j]), metric.box[j] - Math.abs(value - b[j])));
      return norm(gaps, gaps.map(() => 0), { p: metric.p, scales: metric.scales });
    };
  }

  Object.assign(metrics, more);
  Object.assign(declaration, { metrics: [declaration.metrics, ...Object.keys(more)].join(), periodic: true });
};
