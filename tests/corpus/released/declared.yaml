format: 1
generated: knncheck answers be877c7f36a833f2
cases:
- id: generic/own/pile
  hunts: a case of your own
  since: 1
  declared: {precision: float32, ties: last}
  op: lof
  args: {x: {$recipe: {rows: 3, cycle: [[0]], set: [[-1, [1]]], pad: 2}}, k: 1, metric: {name: euclidean}}
  digest: ff78c96f
  expect:
    method: enumeration
    tied: true
    exact: ["1", "1", inf]
    nearest: [1.0, 1.0, .inf]
    tolerance: [4.2e-07, 4.2e-07, 0.0]
- id: generic/own/twice
  hunts: a case of your own
  since: 1
  declared: {precision: float32, ties: last}
  calls:
  - op: regress
    layout: fortran
    args:
      z: [[0]]
      x: [[1], [-1]]
      "y": [1, 2]
      k: 1
      metric: {name: euclidean}
      weights: uniform
      average: arithmetic
    digest: "472fa13a"
    expect: {method: enumeration, tied: true, exact: ["2"], nearest: [2.0], tolerance: [1.4e-06]}
  - op: classify
    args: {z: [[0]], x: [[1], [-1]], labels: [1, 2], k: 3, metric: {name: euclidean}, weights: uniform}
    digest: f1eaada1
    expect:
      method: enumeration
      refusal: allowed
      because: "k is 3, but there are only 2 rows to choose from"
      nearest: [1]
      alternatives: [{row: 0, low: 2}]
