import sys

import pytest

import ibcore_cli


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Run the command in a scratch folder, check its exit status, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["ibcore", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            ibcore_cli.main()
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed

    return run
