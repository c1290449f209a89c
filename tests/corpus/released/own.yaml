format: 1
generated: knncheck answers 173ff861ce467612
cases:
- id: generic/own/tie
  hunts: a case of your own
  since: 1
  op: search
  args: {z: [[0]], x: [[0.1], [-0.1], [3]], k: 1, metric: {name: minkowski, p: .inf}}
  digest: "36487394"
  expect:
    method: enumeration
    tied: true
    indices: [[0]]
    exact: [["3602879701896397/36028797018963968"]]
    nearest: [[0.1]]
    tolerance: [[3.4e-17]]
    contests: [{row: 0, k: 1, groups: [{rows: [0, 1], span: [0, 1], nearest: 0.1, tolerance: 3.4e-17}]}]
- id: generic/own/pile
  hunts: a case of your own
  since: 1
  op: lof
  args: {x: {$recipe: {rows: 3, cycle: [[0]], set: [[-1, [1]]], pad: 2}}, k: 1, metric: {name: euclidean}}
  digest: a8fdf1f3
  expect:
    method: enumeration
    tied: true
    exact: ["1", "1", inf]
    nearest: [1.0, 1.0, .inf]
    tolerance: [7.8e-16, 7.8e-16, 0.0]
- id: generic/own/twice
  hunts: a case of your own
  since: 1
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
    digest: c9626efb
    expect:
      method: enumeration
      tied: true
      exact: ["1"]
      nearest: [1.0]
      tolerance: [1.3e-15]
      alternatives: [{row: 0, low: 1.9999999999999976, high: 2.0000000000000027}]
  - op: classify
    args: {z: [[0]], x: [[1], [-1]], labels: [1, 2], k: 3, metric: {name: euclidean}, weights: uniform}
    digest: f71ffecd
    expect:
      method: enumeration
      refusal: allowed
      because: "k is 3, but there are only 2 rows to choose from"
      nearest: [1]
      alternatives: [{row: 0, low: 2}]
- id: keep-ties/own/mask
  hunts: a case of your own
  since: 1
  op: neighboursOf
  args: {z: [[0]], x: [[1], [2]], k: 1}
  digest: "97fdcc33"
  expect: {method: enumeration, indices: [[0]], columns: 2}
- id: id-order/own/refused
  hunts: a case of your own
  since: 1
  op: distance
  args: {a: [.nan], b: [0], metric: L2, p: 2, scales: [1]}
  digest: "49a5c81e"
  expect: {method: formula, refusal: due, because: "a[0] must be finite, not nan"}
- id: id-order/own/frame
  hunts: a case of your own
  since: 1
  op: derive
  args:
    state:
      samples: [{id: a, x: 1, "y": 0, category: A, target: 2}, {id: b, x: -1, "y": 0, category: B, target: 3}]
      query: {x: 0, "y": 0}
      k: 1
      metric: L2
      p: 2
      scales: [1, 1]
      provenance: toy
  digest: "8335c835"
  expect:
    method: enumeration
    frames:
    - order: [0, 1]
      exact: ["1", "1"]
      nearest: [1.0, 1.0]
      tolerance: [1.7e-15, 1.7e-15]
      selected: 1
      votes: [1, 0]
      regression: {exact: "2", nearest: 2.0, tolerance: 2.5e-15}
      classification: A
      voteTie: false
      boundaryTie: true
      duplicates: []
      binding: [[0, 1]]
