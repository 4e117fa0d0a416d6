import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from ibcore import io

MATRIX = [[1.5, 20, 3], [4, 0.25, 6]]


def write(tmp_path, text):
    path = tmp_path / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        "1.5,20,3\n4,0.25,6",
        "\ufeff1.5, 20, 3\r\n\r\n4, 0.25, 6\r\n,,\r\n",
        "1,5;20;3\n4;0,25;6\n",
        '"1,5",20,3\n4,"0,25",6\n',
        "1.5\t20\t3\t\n4\t0.25\t6\t\n",
        "# made by savetxt\n1.5e0  20 3\n4 0.25   6\n",
        "Counts, by group\n\n1.5,20,3\n4,0.25,6\n",
        "Counts;;\na;b;c\n1.5;20;3\n4;0.25;6\n",
        "sep=;\n;0;1;2\n0;1,5;20;3\n1;4;0,25;6\n",
        "x,0,1,2\n0,1.5,20,3\n1,4,0.25,6\n",
        "cat,1.5,20,3\ndog,4,0.25,6\n",
        "pet,a,b,c,Total\ncat,1.5,20,3,24.5\nNA,4,0.25,6,10.25\nTOTAL,5.5,20.25,9,34.75\n",
    ],
)
def test_a_matrix_is_read_as_people_save_it(tmp_path, text):
    assert np.asarray(io.read_matrix(write(tmp_path, text))).tolist() == MATRIX


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows of data"),
        ("5,2,3\n4,5\n7,8,9\n", "row 2, column 3 is empty"),
        ("5,2\n4,5,6\n7,8\n1,1\n", "more cells"),
        ("5,2\n4,five\n", 'row 2, column 2 holds "five"'),
        ("1,234;5\n6;7\n", "thousands"),
        ("n/a,5,3\n5,45,1\n", 'first cell is "n/a"'),
        ("pet,2019,2020\ncat,5,3\n", "first row counts up"),
        ("0,1,2\n5,6,7\n8,9,9\n", "first row counts up"),
        ("id,a,b\n1,5,6\n2,7,8\n3,9,9\n", "first column counts up"),
        ("x,y\n" + "1,0\n0,1\n1,1\n" * 20, "paired samples"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x81", "format that ibcore does not read"),
    ],
)
def test_an_ambiguous_or_broken_matrix_names_its_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"table.csv.*{message}"):
        io.read_matrix(write(tmp_path, text))


def test_labels_settle_a_doubt(tmp_path):
    path = write(tmp_path, "0,1,2\n5,6,7\n")
    shapes = [io.read_matrix(path, labels=labels).shape for labels in io.LABELS[1:]]
    assert shapes == [(2, 3), (2, 2), (1, 3), (1, 2)]


def test_binary_formats_and_workbooks(tmp_path):
    frame = pd.DataFrame(MATRIX, ["cat", "dog"], list("abc"))
    frame.to_excel(tmp_path / "a.XLSX", startrow=2, startcol=1, engine="openpyxl")
    np.save(tmp_path / "a.npy", MATRIX)
    np.savez(tmp_path / "a.npz", counts=MATRIX)
    scipy.sparse.save_npz(tmp_path / "b.npz", scipy.sparse.csr_array(MATRIX))
    np.save(tmp_path / "pickle.npy", np.array([{}]))
    read = io.read_matrix(tmp_path / "a.XLSX")
    assert read.to_dict() == frame.to_dict()
    assert io.read_matrix(tmp_path / "a.npy").tolist() == MATRIX
    assert io.read_matrix(tmp_path / "a.npz").tolist() == MATRIX
    assert io.read_matrix(tmp_path / "b.npz").toarray().tolist() == MATRIX
    with pytest.raises(ValueError, match="array of numbers"):
        io.read_matrix(tmp_path / "pickle.npy")


def test_columns_are_found_in_any_letter_case(tmp_path):
    path = write(tmp_path, "Survey\n\nWord ;COLOUR;note\nsky; blue;\n\nrose;red;x\n")
    frame = io.read_columns(path, ["colour", "word"])
    assert frame.to_dict("list") == {"colour": ["blue", "red"], "word": ["sky", "rose"]}
    with pytest.raises(ValueError, match="row 4, column note is empty"):
        io.read_columns(path, ["note"])
    with pytest.raises(ValueError, match='no columns are named "hue"'):
        io.read_columns(path, ["hue"])


def test_written_text_stays_text(tmp_path):
    io.write_csv(pd.DataFrame({"=name": ["=1+1", "ok"], "n": [-1, 2]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == ["'=name,n", "'=1+1,-1", "ok,2"]
