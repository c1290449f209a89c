import random
import struct
import subprocess
import sys

import numpy as np
import pytest

from knn_conformance.bulk.files import containers
from knn_conformance.bulk.files.reading import read
from knn_conformance.errors import KnncheckError

POINTS = np.array([[1.5, 2.25, -3], [1234.5, 0.125, 7], [0.5, 12.75, 3.5], [4, 5.5, 6.5], [2, 3, 1]])
SMALL = np.arange(15).reshape(5, 3) * 7 % 11


def vecs(values, kind):
    return b"".join(struct.pack("<i", len(row)) + np.asarray(row, kind).tobytes() for row in values)


def binary(values, kind):
    return struct.pack("<II", *values.shape) + values.astype(kind).tobytes()


def save_hdf5(path, values, **options):
    with pytest.importorskip("h5py").File(path, "w") as file:
        file.create_dataset("train", data=values, **options)


def save_parquet(path, columns):
    arrow = pytest.importorskip("pyarrow")
    pytest.importorskip("pyarrow.parquet").write_table(arrow.table(columns), path, row_group_size=2)


WRITERS = {
    "a.npy": np.save,
    "fortran.npy": lambda path, values: np.save(path, np.asfortranarray(values)),
    "big-endian.npy": lambda path, values: np.save(path, values.astype(">f8")),
    "a.npz": lambda path, values: np.savez(path, train=values, test=values[:1]),
    "packed.npz": np.savez_compressed,
    "a.csv": lambda path, values: np.savetxt(path, values, delimiter=",", header="a,b,c"),
    "a.tsv": lambda path, values: np.savetxt(path, values, delimiter="\t"),
    "a.txt": np.savetxt,
    "a.fvecs": lambda path, values: path.write_bytes(vecs(values, "<f4")),
    "a.ivecs": lambda path, values: path.write_bytes(vecs(values, "<i4")),
    "A.BVECS": lambda path, values: path.write_bytes(vecs(values, "u1")),
    "a.fbin": lambda path, values: path.write_bytes(binary(values, "<f4")),
    "a.ibin": lambda path, values: path.write_bytes(binary(values, "<i4")),
    "a.u8bin": lambda path, values: path.write_bytes(binary(values, "u1")),
    "a.i8bin": lambda path, values: path.write_bytes(binary(values, "i1")),
    "a.hdf5": save_hdf5,
    "packed.h5": lambda path, values: save_hdf5(path, values, compression="gzip"),
    "columns.parquet": lambda path, values: save_parquet(path, dict(zip("abc", values.T, strict=True))),
    "list.parquet": lambda path, values: save_parquet(path, {"id": list("vwxyz"), "vector": values.tolist()}),
}
MAPPED = [name for name in WRITERS if name.lower().endswith(("npy", "vecs", "bin", "hdf5"))]


def refusal(*arguments, **options):
    with pytest.raises(KnncheckError) as caught:
        read(*arguments, **options)
    return str(caught.value)


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_reads_back(tmp_path, name):
    WRITERS[name](tmp_path / name, SMALL)
    values = read(tmp_path / name, "train").values
    assert values.tolist() == SMALL.tolist()
    assert isinstance(values, np.memmap) == (name in MAPPED)


def test_a_large_npz_member_is_mapped(tmp_path, monkeypatch):
    monkeypatch.setattr(containers, "MAP_FROM_BYTES", 1)
    np.savez(tmp_path / "a.npz", other=SMALL, x=POINTS)
    values = read(f"{tmp_path}/a.npz:x", "train").values
    assert isinstance(values, np.memmap)
    assert values.tolist() == POINTS.tolist()


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith(("sv", "txt"))])
def test_a_truncated_file_is_refused(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path, SMALL)
    path.write_bytes(path.read_bytes()[:-2])
    message = refusal(path, "train")
    assert name in message
    assert "truncated" in message
    if name in MAPPED and name not in ("a.hdf5", "fortran.npy"):
        assert "row 4" in message


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("attempts", [6, pytest.param(100, marks=pytest.mark.sweep)])
def test_damaged_bytes_give_an_array_or_a_message(tmp_path, name, attempts):
    WRITERS[name](tmp_path / name, SMALL)
    whole, chance, refused = (tmp_path / name).read_bytes(), random.Random(name), 0
    for attempt in range(attempts):
        damaged = bytearray(whole)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(damaged))
            damaged[at : at + chance.choice((0, 1, 1, 1, 4))] = [chance.choice(b'\0\x01\x7f\xff",;\n-9(')]
        path = tmp_path / f"{attempt}{name}"
        path.write_bytes(damaged)
        try:
            assert read(path, "train").values.ndim == 2
        except KnncheckError as error:
            assert path.name in str(error)
            refused += 1
    assert refused or attempts < 10


def test_raw_files_of_the_wrong_shape_are_refused(tmp_path):
    (tmp_path / "a.fvecs").write_bytes(vecs([[1, 2], [3, 4], [5, 6, 7], [8]], "<f4"))
    assert "a.fvecs, row 2: it claims 3 values" in refusal(tmp_path / "a.fvecs", "train")
    (tmp_path / "a.u8bin").write_bytes(binary(SMALL, "<f4"))
    assert "too long" in refusal(tmp_path / "a.u8bin", "train")


def test_pickles_are_never_loaded(tmp_path):
    objects = np.array([[1], [2, 3]], object)
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "a.npz", objects)
    assert "pickled" in refusal(tmp_path / "a.npy", "train")
    assert "pickled" in refusal(tmp_path / "a.npz", "train")


def test_arrays_are_chosen_by_role_or_name(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "a.hdf5", "w") as file:
        file.update(train=POINTS, test=POINTS[:2], neighbors=SMALL[:2], distances=POINTS[:2])
        file.attrs["distance"] = "angular"
    assert read(tmp_path / "a.hdf5", "queries").values.shape == (2, 3)
    assert read(tmp_path / "a.hdf5", "answers").values.tolist() == SMALL[:2].tolist()
    assert read(tmp_path / "a.hdf5", "train").metric == "angular"
    assert "did you mean 'train'" in refusal(f"{tmp_path}/a.hdf5:trian", "train")
    np.savez(tmp_path / "a.npz", a=POINTS, b=POINTS)
    assert "a.npz:NAME" in refusal(tmp_path / "a.npz", "train")


def test_a_missing_library_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    (tmp_path / "a.hdf5").write_text("x")
    assert "pip install h5py" in refusal(tmp_path / "a.hdf5", "train")


def test_links_in_hdf5_are_followed(tmp_path):
    h5py = pytest.importorskip("h5py")
    save_hdf5(tmp_path / "rows.h5", POINTS)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update(train=h5py.ExternalLink("rows.h5", "train"), kept=SMALL, test=h5py.SoftLink("/kept"))
    assert read(tmp_path / "a.h5", "train").values.tolist() == POINTS.tolist()
    assert read(tmp_path / "a.h5", "queries").values.tolist() == SMALL.tolist()
    layout = h5py.VirtualLayout(POINTS.shape, POINTS.dtype)
    layout[:] = h5py.VirtualSource("rows.h5", "train", POINTS.shape)
    with h5py.File(tmp_path / "virtual.h5", "w") as file:
        file.create_virtual_dataset("train", layout)
    assert read(tmp_path / "virtual.h5", "train").values.tolist() == POINTS.tolist()
    (tmp_path / "rows.h5").unlink()
    assert "a.h5:train is a link to data that cannot be found" in refusal(tmp_path / "a.h5", "train")
    assert "takes rows from rows.h5, which is not there" in refusal(tmp_path / "virtual.h5", "train")


def test_only_tables_load_duckdb(tmp_path):
    np.save(tmp_path / "a.npy", POINTS)
    script = "import sys; from knn_conformance import bulk; bulk.truth('a.npy', None, 1); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert "duckdb" not in done.stdout.split()


@pytest.mark.parametrize(("name", "fix"), [("a.xlsx", "save the sheet as CSV"), ("a.npy.gz", "gunzip it")])
def test_other_formats_name_the_fix(tmp_path, name, fix):
    (tmp_path / name).write_text("x")
    assert fix in refusal(tmp_path / name, "train")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([[1, 2], [3]], "train, row 1: 1 values, but row 0 has 2"),
        ([1, 2], "not a row for each point"),
        ([[1j]], "not real numbers"),
        (np.zeros((0, 3)), "is empty"),
        (np.ma.masked_equal([[1], [2]], 2), "row 1: a value is masked"),
        ("absent.npy", "cannot read absent.npy"),
        (__file__, "cannot tell the format"),
    ],
)
def test_unusable_inputs(data, message):
    assert message in refusal(data, "train")
