"""What the training loop needs to know of a job: its batches, its loss and its scores."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from bpca.checkpoints import Card, preprocessing
from bpca.data.examples import Decoded, Listing
from bpca.pooling.custom import layer_digest
from bpca.training.recipe import Recipe
from bpca.training.result import Evaluation


@dataclass(frozen=True)
class TrainingData:
    """A listing, with the splits that training holds in memory. Many runs can share it."""

    listing: Listing
    decoded: dict[str, Decoded]
    digest: str


class Task(ABC):
    """One stretch of training: a whole run, or one phase of a classifier's."""

    phase = ""

    def __init__(self, data: TrainingData, card: Card, device: torch.device) -> None:
        self.data, self.card, self.device = data, card, device
        self.recipe = Recipe(**card.recipe)
        self.epochs, self.learning_rate = self.recipe.epochs, self.recipe.learning_rate
        self.pictures = len(data.decoded["train"])
        """How many pictures one epoch takes."""

    @property
    def steps(self) -> int:
        """Batches in an epoch."""
        return max(1, self.pictures // self.recipe.batch_size)

    def start(self) -> nn.Module:
        """The model before its first step."""
        return self.card.build()

    def learner(self, model: nn.Module) -> nn.Module:
        """The module that `loss` calls."""
        return model

    @abstractmethod
    def loss(self, learner: nn.Module, batch: Tensor, epoch: int, draws: torch.Generator) -> Tensor:
        """The loss on the training pictures with these indices."""

    @abstractmethod
    def validate(self, model: nn.Module) -> dict[str, Any]:
        """Scores on the validation pictures."""

    @abstractmethod
    def test(self, checkpoint: Path) -> Evaluation:
        """Score the saved model on the test pictures."""


def new_card(
    data: TrainingData, pooling: str, recipe: Recipe, command: str, **options: Any
) -> Card:
    """The card of a run that has not started."""
    return Card(
        architecture=recipe.model,
        pooling=pooling,
        options=options,
        classes=data.listing.classes,
        preprocessing=preprocessing(recipe.size),
        data=data.listing.provenance() | {"digest": data.digest},
        command=command,
        recipe=asdict(recipe),
        layer_digest=layer_digest(pooling),
    )
