"""Looking through a set's masks, since one file alone seldom shows what its values mean."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

from bpca.data.layouts import Layout
from bpca.data.legends import Legend, read_legend
from bpca.data.marks import Contents
from bpca.data.mask_classes import Survey
from bpca.data.mask_key import PET
from bpca.data.masks import MaskFile
from bpca.errors import BpcaError, refuse

SAMPLE = 256
"""How many masks stand for a set where someone is waiting, or where the classes are known."""

_MOST_THREADS = 4
_PET = Legend("Oxford-IIIT Pet", PET.names, PET.values)
_VOC_NAMES = (
    *("background", "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair"),
    *("cow", "diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa"),
    *("train", "tvmonitor"),
)
_VOC = Legend("Pascal VOC", _VOC_NAMES, tuple(range(len(_VOC_NAMES))), has_void=True)


def survey(layout: Layout, sampled: bool = False) -> Survey:
    """What the masks hold. A file that cannot be read is named later, with its picture's faults."""
    listed = [pair.mask for pair in layout.pairs if pair.mask and pair.split]
    masks = listed or [pair.mask for pair in layout.pairs if pair.mask]
    if (sampled or layout.is_pet) and len(masks) > SAMPLE:
        masks = [masks[number * len(masks) // SAMPLE] for number in range(SAMPLE)]
    with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as pool:
        found = list(pool.map(_contents, masks))
    files = tuple(contents for contents in found if isinstance(contents, Contents))
    if len(files) <= len(found) / 2:
        refuse([str(e) for e in found if isinstance(e, BpcaError)], "Mend or remove these files.")
    return Survey(files, _legend(layout, files))


def _contents(mask: MaskFile) -> Contents | BpcaError:
    try:
        return mask.read().contents
    except BpcaError as error:
        return error


def _legend(layout: Layout, files: tuple[Contents, ...]) -> Legend | None:
    if layout.is_pet and sum(0 in file.marks for file in files) < len(files) / 2:
        return _PET
    if layout.legend:
        return read_legend(layout.legend)
    return _VOC if re.fullmatch(r"VOC20\d\d", layout.root.name) else None
