"""`bpca segment`."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bpca.cli import options
from bpca.cli.console import out
from bpca.cli.networks import Described, describes_networks
from bpca.errors import BpcaError
from bpca.files import readable

if TYPE_CHECKING:
    from bpca.cli.batch import InputFile
    from bpca.cli.outputs import OutputFolder

_MOST_THREADS = 4


@describes_networks
def segment(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE_OR_FOLDER...")],
    folder: options.Out,
    described: Described,
    checkpoint: options.Checkpoint = "unet-bpca",
    opacity: Annotated[float, typer.Option(min=0, max=1, help="The overlay's.")] = 0.5,
    pooling: options.OwnLayers = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Write each picture's mask and an overlay, at its own size.

    A mask holds the network's own class values: 1 pet, 2 background and 3 border if it is bundled.
    Those of timm:NAME and FILE.py:NAME count from 0.
    """
    import torch

    from bpca.analysis import segmentation
    from bpca.cli import batch
    from bpca.cli.outputs import OutputFolder
    from bpca.data.images import load_image
    from bpca.data.masks import mask_png
    from bpca.data.pixels import strips
    from bpca.models.masks import most_likely
    from bpca.views.segmentation.figures import overlay

    options.pooling_names(pooling)
    inputs = batch.list_inputs(images, folder)
    network = segmentation.segmenter(described.entry(checkpoint), device)
    key = segmentation.trained_key(network.entry)
    names = {item: [f"{item.stem}_mask.png", f"{item.stem}_overlay.jpg"] for item in inputs}
    sources = {item.path.resolve() for item in inputs}
    targets = [name for pair in names.values() for name in pair]
    if clash := next((name for name in targets if (folder / name).resolve() in sources), None):
        raise BpcaError(
            f"An output would replace the input {readable(folder / clash)}. Choose another --out."
        )
    outputs = OutputFolder(folder, overwrite)
    outputs.check(targets)
    if not overwrite:
        _keep_apart_from_true_masks(inputs, outputs)

    def work(item: batch.InputFile) -> None:
        image = load_image(item.path)
        mask = most_likely(segmentation.probabilities(network, image), image.height, image.width)
        for top, strip in strips(image):
            rows = mask[top : top + strip.height]
            image.paste(overlay(strip, rows, network.classes, opacity), (0, top))
        blended = io.BytesIO()
        image.save(blended, "JPEG", quality=90)
        mask_name, overlay_name = names[item]
        outputs.write_all({mask_name: mask_png(mask, key), overlay_name: blended.getvalue()})
        if item.stem != item.path.stem:
            out.print(readable(f"{item.path} shares its name with another input: see {mask_name}"))

    # Decoding and encoding take most of the time, so the cores share out pictures, not layers.
    most = 1 if network.device.type == "mps" else _MOST_THREADS  # Two threads can crash MPS.
    threads = min(len(inputs), torch.get_num_threads(), most)
    torch.set_num_threads(torch.get_num_threads() // threads)
    failed = batch.for_each(inputs, work, "Segmenting", threads)
    out.print(f"Segmented {len(inputs) - failed} of {len(inputs)} pictures into {readable(folder)}")
    raise typer.Exit(1 if failed else 0)


def _keep_apart_from_true_masks(inputs: list["InputFile"], outputs: "OutputFolder") -> None:
    """Beside a true `NAME.png`, a predicted `NAME_mask.png` would spoil the set for training."""
    from bpca.data.images import is_image_name
    from bpca.data.layouts import SPLITS, mask_names
    from bpca.data.legends import spelling

    names = {name for item in inputs for name in mask_names(item.path.stem, item.path)}
    sources = {item.path.resolve() for item in inputs}
    for folder in ("", *SPLITS):
        for path in sorted((outputs.path / folder).glob("*")):
            suspect = is_image_name(path.name) and spelling(path.stem) in names
            ours = suspect and outputs.wrote(str(path.relative_to(outputs.path)))
            if suspect and not ours and path.resolve() not in sources:
                raise BpcaError(
                    f"{readable(path)} looks like a true mask, and predictions would mix with it. "
                    "Write somewhere else, or add --overwrite."
                )
