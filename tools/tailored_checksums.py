"""Print checksums of a sample of each profile's tailored cases, to compare between platforms.

python tools/tailored_checksums.py
"""

import hashlib

import numpy as np

from knn_conformance.corpus.tailored.choosing import tailored_cases
from knn_conformance.guest.recipes import as_array, is_cloud
from knn_conformance.spec.declaration import claiming_all

SAMPLE = 200
DECLARATIONS = (
    {"profile": "generic"},
    {"profile": "keep-ties", "precision": "float32", "arithmetic": "expanded"},
    {"profile": "index"},
)


def checksum(cases):
    digest = hashlib.sha256()
    for case in cases:
        digest.update(case.id.encode())
        for value in (value for call in case.calls for value in call.written.values()):
            if is_cloud(value) or isinstance(value, np.ndarray):
                array = as_array(value) if is_cloud(value) else value
                digest.update(np.ascontiguousarray(array, "<f8").tobytes())
            else:
                digest.update(ascii(value).encode())
    return digest.hexdigest()[:16]


if __name__ == "__main__":
    for keys in DECLARATIONS:
        declaration = claiming_all(keys)
        cases = tailored_cases(declaration, declaration.operations)
        sample = cases[:: max(1, len(cases) // SAMPLE) if keys["profile"] != "index" else 7]
        print(keys["profile"], len(sample), "of", len(cases), checksum(sample))
