"""Training a segmenter: from scratch on random views, or on the frozen VGG-16's maps."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bpca.checkpoints import Card, load_checkpoint
from bpca.data.batches import BATCH
from bpca.data.examples import Listing
from bpca.data.marks import UNLABELLED
from bpca.data.segmentation import decode_pairs
from bpca.devices import memory_format, mixed_precision
from bpca.models.inference import for_inference
from bpca.training.augment import augment
from bpca.training.evaluate import score, score_masks
from bpca.training.features import Features, Finisher
from bpca.training.recipe import Recipe
from bpca.training.result import Evaluation
from bpca.training.task import Task, TrainingData, new_card


def segmentation_loss(logits: Tensor, masks: Tensor, dice_weight: float) -> Tensor:
    """Cross-entropy plus weighted soft Dice loss, for (N, K, H, W) logits and (N, H, W) masks."""
    log_probabilities = logits.float().contiguous().log_softmax(dim=1)
    classes = torch.arange(logits.shape[1], device=logits.device).view(1, -1, 1, 1)
    truth, labelled = (masks[:, None] == classes).float(), masks[:, None] != UNLABELLED
    probabilities = log_probabilities.exp() * labelled
    overlap = (probabilities * truth).sum(dim=(0, 2, 3))
    dice = (2 * overlap + 1) / ((probabilities + truth).sum(dim=(0, 2, 3)) + 1)
    entropy = F.nll_loss(log_probabilities, masks, ignore_index=UNLABELLED, reduction="sum")
    return entropy / labelled.sum().clamp(min=1) + dice_weight * (1 - dice.mean())


class Segmenting(Task):
    """Every weight learns, from a new random view of each picture in each epoch."""

    def loss(self, learner: nn.Module, batch: Tensor, epoch: int, draws: torch.Generator) -> Tensor:
        train = self.data.decoded["train"]
        images, masks = train.images[batch].to(self.device), train.labels[batch].to(self.device)
        images, masks = augment(
            images, masks, self.recipe.size_at(epoch), draws, self.recipe.augment
        )
        with mixed_precision(self.device):
            logits = learner(images.contiguous(memory_format=memory_format(self.device)))
        return segmentation_loss(logits, masks, self.recipe.dice_weight)

    def probabilities(self, model: nn.Module, batches: tuple[Tensor, ...]) -> Iterator[Tensor]:
        """(K, h, w) probabilities for each validation picture."""
        predict, images = for_inference(model), self.data.decoded["validation"].images
        for batch in batches:
            yield from predict(images[batch].to(self.device) / 255)

    @torch.no_grad()
    def validate(self, model: nn.Module) -> dict[str, Any]:
        masks = self.data.decoded["validation"].labels
        outputs = self.probabilities(model, torch.arange(len(masks)).split(BATCH))
        names = [example.name for example in self.data.listing.splits["validation"]]
        evaluation = score_masks(names, zip(outputs, masks.numpy(), strict=True))
        return evaluation.summary(self.card.classes)

    def test(self, checkpoint: Path) -> Evaluation:
        listing = self.data.listing
        loaded = load_checkpoint(checkpoint)
        model, size = for_inference(loaded.model, self.device), loaded.card.size
        return score(model, size, listing.splits["test"], listing.mask_values, self.device)


class Decoding(Segmenting):
    """Only the decoder learns. Dropout on the kept maps takes the place of random views."""

    def __init__(self, data: TrainingData, card: Card, device: torch.device) -> None:
        super().__init__(data, card, device)
        self.features = Features(data, card, device)

    def start(self) -> nn.Module:
        return self.features.calibrated(self.card.build())

    def learner(self, model: nn.Module) -> nn.Module:
        return Finisher(model)

    def _logits(self, learner: nn.Module, split: str, batch: Tensor) -> Tensor:
        skips = self.features.get(split, batch, range(4))
        with mixed_precision(self.device):
            return learner(skips)

    def loss(self, learner: nn.Module, batch: Tensor, epoch: int, draws: torch.Generator) -> Tensor:
        logits = self._logits(learner, "train", batch)
        masks = self.data.decoded["train"].labels[batch, None]
        masks = F.interpolate(masks, logits.shape[-2:], mode="nearest-exact")[:, 0]
        return segmentation_loss(logits, masks.to(self.device).long(), self.recipe.dice_weight)

    def probabilities(self, model: nn.Module, batches: tuple[Tensor, ...]) -> Iterator[Tensor]:
        learner = Finisher(model).eval()
        for batch in batches:
            yield from self._logits(learner, "validation", batch).float().softmax(dim=1)


def read(listing: Listing, size: int) -> TrainingData:
    """Decode the training and validation splits. Masks keep finer detail than small pictures."""
    decoded = {
        split: decode_pairs(listing.splits[split], listing.mask_values, size, max(256, size))
        for split in ("train", "validation")
    }
    return TrainingData(listing, decoded, decoded["train"].digest())


def plan(
    data: TrainingData, pooling: str, recipe: Recipe, device: torch.device, command: str
) -> list[Task]:
    """A segmenter's run, which has one phase."""
    options = {"width": recipe.width} | ({"unpooling": True} if recipe.unpooling else {})
    card = new_card(data, pooling, recipe, command, **options)
    return [(Decoding if card.needs_vgg16 else Segmenting)(data, card, device)]
