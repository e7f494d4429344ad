import os
from types import SimpleNamespace

import pytest

if "PYTEST_XDIST_WORKER" in os.environ:  # Each worker has a core, and no more.
    os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """No test sees or touches the user's own runs and downloads."""
    os.environ["BPCA_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session", autouse=True)
def project_config():
    """Streamlit reads its settings once, from the current folder, which some tests change."""
    from streamlit import config

    config.get_config_options()


@pytest.fixture(autouse=True)
def fresh_server_settings(monkeypatch):
    """What one test's `bpca dashboard` chose does not reach the next."""
    from bpca.ui import settings

    monkeypatch.setattr(settings, "current", settings.Settings())


@pytest.fixture
def open_page():
    """Run a page without a browser: `open_page("segmentation", picture="dog")`."""
    from streamlit.testing.v1 import AppTest
    from streamlit.util import calc_hash

    def run(name, **query):
        app = AppTest.from_string("from bpca.ui.shell import main\nmain()", default_timeout=120)
        app.query_params.update({key: str(value) for key, value in query.items()})
        app._page_hash = calc_hash(name)
        app.run()
        assert not app.exception, app.exception
        return app

    return run


@pytest.fixture
def bpca(monkeypatch, capsys):
    """Run a command in this process: `status, out, err = bpca("segment", path)`."""
    import torch

    from bpca.cli import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["bpca", *map(str, arguments)])
        threads = torch.get_num_threads()
        with pytest.raises(SystemExit) as ended:
            main()
        torch.set_num_threads(threads)
        return ended.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture
def photo(tmp_path):
    """A kitten, 300 px wide and 200 tall once upright, stored on its side as a phone would."""
    from PIL import Image

    from bpca.data.samples import load_sample

    stored = load_sample("kitten").resize((300, 200)).transpose(Image.Transpose.ROTATE_90)
    exif = Image.Exif()
    exif[0x0112] = 6
    stored.save(tmp_path / "photo.jpg", exif=exif, quality=95)
    return tmp_path / "photo.jpg"


@pytest.fixture(scope="session")
def random_blocks():
    import torch

    from bpca.models import vgg

    with torch.random.fork_rng():
        torch.manual_seed(0)
        blocks = vgg.blocks().requires_grad_(False)
    for weight in blocks.parameters():
        weight.mul_(6**0.5 if weight.ndim == 4 else 0)  # He's scale keeps the maps alive.
    return blocks


@pytest.fixture
def random_vgg(random_blocks, monkeypatch, tmp_path_factory):
    """VGG-16's blocks with random weights, in place of the download."""
    from bpca import hub
    from bpca.models import vgg

    files = {hub.VGG16: tmp_path_factory.getbasetemp() / "random"}
    monkeypatch.setattr(hub, "cached_weights", files.get)
    monkeypatch.setattr(vgg, "load_vgg16", lambda: SimpleNamespace(blocks=random_blocks))
    return random_blocks


@pytest.fixture
def finish():
    """Run a page again until it waits for no job, as a browser would."""

    def run(app):
        while app.session_state["waiting"]:
            assert app.session_state["job"].done.wait(120)
            app.run()
        assert not app.exception and not app.error
        return app

    return run


@pytest.fixture
def finished_page(open_page, finish):
    return lambda name, **query: finish(open_page(name, **query))


@pytest.fixture
def untrained():
    """`untrained(build)`: a seeded network whose maps keep their size from layer to layer."""
    import torch

    def make(build):
        with torch.random.fork_rng():
            torch.manual_seed(0)
            model = build()
            for layer in model.modules():
                if isinstance(layer, torch.nn.Conv2d):
                    torch.nn.init.kaiming_normal_(layer.weight)
        return model.eval()

    return make


@pytest.fixture
def tiny(monkeypatch, tmp_path_factory, untrained):
    """The run `tiny`: a U-Net for 32 px that predicts its first class everywhere."""
    import torch

    from bpca.checkpoints import Card, preprocessing, save_checkpoint

    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("BPCA_HOME", str(home))
    card = Card("unet", "max", {"width": 2}, ["pet", "background", "[b]ghost"], preprocessing(32))
    weights = untrained(card.build).state_dict()
    weights["head.weight"] /= 20
    weights["head.bias"] = torch.tensor([2.0, 0.0, -20.0])
    save_checkpoint(home / "runs/tiny/model.safetensors", card, weights)
    return "tiny"
