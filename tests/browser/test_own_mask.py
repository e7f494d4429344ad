import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from bpca.analysis import networks, segmentation
from bpca.analysis.picture import Picture
from bpca.data.samples import load_sample


def test_an_uploaded_mask_is_scored_named_kept_for_its_browser_and_removable(visit):
    dog = Picture.of(load_sample("dog"), "dog")
    [prediction] = segmentation.compare(dog, [networks.find("unet-bpca")])
    white = prediction.mask(dog.image.size, lacking=(2,)) == 0
    white[: len(white) // 4] ^= True
    file = io.BytesIO()
    Image.fromarray(white.astype(np.uint8) * 255).save(file, "PNG")
    right = f"{1 - len(white) // 4 / len(white):.2%}"

    page = visit("segmentation?picture=dog")
    chosen = {"name": "*mine*.png", "mimeType": "image/png", "buffer": file.getvalue()}
    page.locator("[class*=st-key-upload-mask] input[type=file]").set_input_files(chosen)
    named = page.get_by_text("True mask: *mine*.png (your upload).")
    expect(named).to_be_visible()
    page.reload()
    expect(named).to_be_visible()
    expect(page.get_by_text(right, exact=True)).to_be_visible()

    other = visit("segmentation?picture=dog")
    expect(other.get_by_text("Picture: German shepherd")).to_be_visible()
    expect(other.get_by_text("True mask")).to_have_count(0)

    page.get_by_role("button", name="Remove mask").click()
    expect(page.get_by_text("True mask")).to_have_count(0)
