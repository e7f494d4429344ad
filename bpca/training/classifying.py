"""Training VGG-16 in the thesis's phases: the head, then blocks 5, 4 and 3 with it."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bpca.checkpoints import Card, load_checkpoint
from bpca.data.classification import decode_classes
from bpca.data.examples import Listing
from bpca.devices import mixed_precision
from bpca.models.classifier import VGGClassifier
from bpca.training.evaluate import score_classes
from bpca.training.features import Features, Finisher
from bpca.training.recipe import Recipe
from bpca.training.result import PHASES, Evaluation
from bpca.training.task import Task, TrainingData, new_card

TUNING_RATE = 0.05
"""The later phases' learning rate, as a share of the warm-up's."""


class Classifying(Task):
    """One phase. It starts from the maps of the last block that is still frozen."""

    def __init__(
        self, data: TrainingData, card: Card, device: torch.device, features: Features
    ) -> None:
        super().__init__(data, card, device)
        unfrozen = card.options["unfrozen"]
        self.features, self.levels = features, VGGClassifier.levels(unfrozen)
        self.phase = PHASES[unfrozen]
        if unfrozen:
            self.epochs = math.ceil(self.recipe.phase_pictures / self.pictures)
            self.pictures = self.recipe.phase_pictures // self.epochs
            self.learning_rate *= TUNING_RATE

    def start(self) -> nn.Module:
        return self.features.calibrated(self.card.build())

    def learner(self, model: nn.Module) -> nn.Module:
        return Finisher(model)

    def _logits(self, learner: nn.Module, split: str, batch: Tensor) -> Tensor:
        maps = self.features.get(split, batch, self.levels)
        with mixed_precision(self.device):
            return learner(maps).float()

    def loss(self, learner: nn.Module, batch: Tensor, epoch: int, draws: torch.Generator) -> Tensor:
        labels = self.data.decoded["train"].labels[batch].to(self.device)
        return F.cross_entropy(self._logits(learner, "train", batch), labels)

    @torch.no_grad()
    def _score(self, model: nn.Module, split: str) -> Evaluation:
        examples, learner = self.data.listing.splits[split], Finisher(model).eval()
        batches = torch.arange(len(examples)).split(self.recipe.batch_size)
        logits = torch.cat([self._logits(learner, split, batch) for batch in batches])
        return score_classes(examples, logits.log_softmax(dim=1).cpu())

    def validate(self, model: nn.Module) -> dict[str, Any]:
        return self._score(model, "validation").summary(self.card.classes)

    def test(self, checkpoint: Path) -> Evaluation:
        return self._score(load_checkpoint(checkpoint).model.to(self.device), "test")


def read(listing: Listing, size: int) -> TrainingData:
    """Decode every split."""
    decoded = {split: decode_classes(examples, size) for split, examples in listing.splits.items()}
    return TrainingData(listing, decoded, decoded["train"].digest())


def plan(
    data: TrainingData, pooling: str, recipe: Recipe, device: torch.device, command: str
) -> list[Task]:
    """The warm-up, and the three later phases unless the recipe gives them no pictures."""
    card = new_card(data, pooling, recipe, command)
    features = Features(data, card, device)
    return [
        Classifying(data, replace(card, options={"unfrozen": unfrozen}), device, features)
        for unfrozen in range(len(PHASES) if recipe.phase_pictures else 1)
    ]
