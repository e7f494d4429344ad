"""A page's URL holds its whole state."""

import json

import pytest


def sheet(app):
    """The data that the page's last picture grid was given."""
    return json.loads(app.get("bidi_component")[-1].proto.json)


def query(app):
    return {name: v[-1] if isinstance(v, list) else v for name, v in app.query_params.items()}


def test_a_changed_setting_goes_into_the_url_and_a_default_leaves_it(open_page):
    app = open_page("feature-maps")
    assert query(app) == {}
    app.selectbox(key="feature-maps--show").select("grid").run()
    app.slider(key="feature-maps--channel").set_value(21).run()
    assert query(app) == {"show": "grid", "channel": "21"}
    app.selectbox(key="feature-maps--show").select("one").run()
    assert query(app) == {"channel": "21"}
    app.selectbox(key="feature-maps--show").select("mean").run()
    assert query(app) == {"show": "mean"}


def test_a_link_restores_the_same_pictures_in_a_new_session(open_page):
    first = open_page("feature-maps", picture="dog", block=2)
    first.multiselect(key="feature-maps--ops").set_value(["bpca-local", "max"]).run()
    first.toggle(key="feature-maps--differences").set_value(True).run()
    second = open_page("feature-maps", **query(first))
    assert sheet(second) == sheet(first)
    assert [panel["title"] for panel in sheet(second)["rows"][0]["panels"]] == [
        "BPCA (local)",
        "Max",
    ]
    assert not second.warning


@pytest.mark.parametrize(
    "wrong",
    [
        {"block": "9"},
        {"mode": "<b>x</b>"},
        {"ops": "max,nothing"},
        {"ops": "layer.py:Pool"},
        {"differences": "maybe"},
        {"picture": "../secret.png"},
        {"picture": "pets:../../secret"},
        {"network": "some/file.safetensors"},
    ],
)
def test_a_wrong_value_falls_back_with_a_notice(open_page, wrong):
    app = open_page("feature-maps", **wrong)
    assert "cannot be used here" in app.warning[0].value
    assert query(app) == {}
    assert sheet(app) == sheet(open_page("feature-maps"))


@pytest.mark.parametrize("opacity", ["nan", "1.5", "", "half"])
def test_a_number_out_of_range_falls_back(open_page, opacity):
    app = open_page("segmentation", opacity=opacity)
    sent = (c.proto for c in app.get("bidi_component") if c.proto.component_name == "bpca_opacity")
    assert json.loads(next(sent).json)["value"] == 0.5
    assert "Opacity" in app.warning[0].value


def test_a_link_made_with_an_upload_says_that_it_holds_none(open_page):
    app = open_page("segmentation", picture="upload")
    assert "links never hold" in app.warning[0].value
    assert len(sheet(app)["rows"][0]["panels"]) == 3
