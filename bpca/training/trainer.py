"""One model with its optimisers: the step, and the state that a resumed run needs."""

import torch
from torch import Tensor

from bpca.devices import memory_format
from bpca.training import processes
from bpca.training.compiling import Compiled, can_compile
from bpca.training.muon import Muon
from bpca.training.task import Task

WARM_UP = 0.02


class Trainer:
    """Trains a task's model, from what `state` once returned or from its `model/` weights alone."""

    def __init__(self, task: Task, state: dict[str, Tensor], *, eager: bool = False) -> None:
        self.task, self.model = task, task.card.build()
        self.model.load_state_dict(under("model", state))
        self.model.to(task.device, memory_format=memory_format(task.device))  # type: ignore[call-overload]
        if task.card.needs_vgg16:  # The kept maps are right only while the pooling stays as it is.
            self.model.get_submodule("pools").requires_grad_(False)
        learner = task.learner(self.model)
        if not eager and can_compile(task.device):
            learner = Compiled(learner)
        self.learner = processes.synchronised(learner)
        self.optimisers = self._optimisers()
        for number, optimiser in enumerate(self.optimisers):
            for index, weight in enumerate(optimiser.param_groups[0]["params"]):
                # Fused Adam pairs values by address, so moments must be laid out as their weight.
                optimiser.state[weight] = {
                    key: torch.empty_like(weight).copy_(value)
                    if value.shape == weight.shape and key != "step"
                    else value.to(task.device)
                    for key, value in under(f"{number}/{index}", state).items()
                }

    @classmethod
    def fresh(cls, task: Task) -> "Trainer":
        """A trainer before the first step, for timing a few. So it does not wait to compile."""
        weights = task.start().state_dict()
        return cls(task, {f"model/{key}": value for key, value in weights.items()}, eager=True)

    def _optimisers(self) -> list[torch.optim.Optimizer]:
        rate, kind = self.task.learning_rate, self.task.recipe.optimiser
        weights = {name: w for name, w in self.model.named_parameters() if w.requires_grad}
        if kind != "muon":
            decay = 0.1 if kind == "adamw" else 0
            return [torch.optim.AdamW(weights.values(), rate, weight_decay=decay, fused=True)]
        # The first and last layers, and filters of one channel, do better under Adam.
        filters = {
            name: weight
            for name, weight in weights.items()
            if weight.ndim == 4 and min(weight.shape[:2]) > 3 and not name.startswith("head")
        }
        others = [weight for name, weight in weights.items() if name not in filters]
        adam = torch.optim.Adam(others, rate / 2, betas=(0.9, 0.99), fused=True)
        return [adam, Muon(filters.values(), rate, weight_decay=0.05)] if filters else [adam]

    def step(self, batch: Tensor, epoch: int, draws: torch.Generator, elapsed: float) -> Tensor:
        """Learn from one batch, `elapsed` (0 to 1) of the way through. Returns the loss."""
        self.learner.train().zero_grad()
        loss = self.task.loss(self.learner, batch, epoch, draws)
        loss.backward()
        scheduled = self.task.recipe.optimiser != "adam"
        factor = min(elapsed / WARM_UP, (1 - elapsed) / (1 - WARM_UP)) if scheduled else 1
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = optimiser.defaults["lr"] * factor
            optimiser.step()
        return loss.detach()

    def state(self) -> dict[str, Tensor]:
        """The weights and the optimisers' moments, under flat names."""
        tensors = {f"model/{key}": value for key, value in self.model.state_dict().items()}
        for number, optimiser in enumerate(self.optimisers):
            for index, moments in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{key}": value for key, value in moments.items()}
        return tensors


def under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """The tensors named `prefix/...`, without the prefix."""
    start = f"{prefix}/"
    return {
        key.removeprefix(start): value for key, value in tensors.items() if key.startswith(start)
    }
