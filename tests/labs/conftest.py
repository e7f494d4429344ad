import pytest


@pytest.fixture
def stopped_by(bpca, tmp_path, monkeypatch):
    """Checks that a user's file of this name stops a lab's command before its work."""

    def check(name, lab, arguments):
        work = f"bpca.labs.{lab}.command.reporting"
        monkeypatch.setattr(work, lambda _: pytest.fail("The work began."))
        (tmp_path / name).write_text("mine")
        status, _, err = bpca("lab", *arguments, "--out", tmp_path)
        assert status == 1 and name in err and (tmp_path / name).read_text() == "mine"

    return check
