from dataclasses import asdict

import pytest

from bpca import BpcaError
from bpca.models import ARCHITECTURES
from bpca.training.recipe import Recipe, make_recipe


@pytest.mark.parametrize("make", [Recipe, make_recipe])
@pytest.mark.parametrize(
    ("model", "option", "message"),
    [
        ("unetlike", {"unpooling": True}, "--unpooling is for --model unet."),
        ("unet", {"phase_pictures": 64}, "--phase-pictures is for --model vgg16."),
        ("vggunet", {"augment": "light"}, "--augment is for --model unet or unetlike."),
        ("vgg16", {"width": 8, "best_by": "accuracy"}, "--width is for --model unet or"),
    ],
)
def test_an_option_that_the_model_lacks_is_refused(make, model, option, message):
    with pytest.raises(BpcaError, match=message):
        make(model, **option)


@pytest.mark.parametrize("model", ARCHITECTURES)
def test_every_preset_comes_back_from_its_card(model):
    for preset in ARCHITECTURES[model].presets:
        recipe = make_recipe(model, preset)
        assert Recipe(**asdict(recipe)) == recipe
