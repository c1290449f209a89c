"""Works out a candidate's declaration from its behaviour. `investigation.probe` is the way in."""
