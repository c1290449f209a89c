"""Files of answers that store distances beside them."""

import h5py
import numpy as np
import pytest

from knn_conformance.bulk.files.reading import read
from knn_conformance.errors import KnncheckError

IDS = np.array([[3, 1], [0, 2], [2, 1]], "<i4")
DISTANCES = np.array([[0.5, 1], [2, 3], [0, 7]], "<f4")
BIG_ANN = np.array(IDS.shape, "<u4").tobytes() + IDS.tobytes() + DISTANCES.tobytes()


@pytest.mark.parametrize(
    "name", ["gt.ibin", "groundtruth.bin", "query_gt100.bin", "gt100-heldout.30K.fbin", "msturing-gt-10M"]
)
def test_big_ann_ground_truth_opens_under_its_real_names(tmp_path, name):
    (tmp_path / name).write_bytes(BIG_ANN)
    source = read(tmp_path / name, "answers")
    assert source.file_format == "big-ann"
    assert source.values.tolist() == IDS.tolist()
    assert source.distances.tolist() == DISTANCES.tolist()


def test_a_file_of_another_size_is_not_taken_for_ground_truth(tmp_path):
    (tmp_path / "gt.bin").write_bytes(BIG_ANN[:-4])
    with pytest.raises(KnncheckError, match="cannot tell the format"):
        read(tmp_path / "gt.bin", "answers")


@pytest.mark.parametrize("file_format", ["npz", "hdf5"])
def test_distances_belong_to_the_neighbours_alone(tmp_path, file_format):
    path, arrays = tmp_path / f"gt.{file_format}", {"neighbors": IDS, "distances": DISTANCES, "mine": IDS}
    if file_format == "npz":
        np.savez(path, **arrays)
    else:
        with h5py.File(path, "w") as file:
            file.update(arrays)
    source = read(path, "answers")
    assert (source.file_format, source.distances.tolist()) == (file_format, DISTANCES.tolist())
    assert read(f"{path}:mine", "answers").distances is None
