"""A trained network, its twin in PyTorch, and the same attacks by us, ART and Foolbox."""

from dataclasses import dataclass
from functools import cache, cached_property

import foolbox
import numpy as np
import torch
from art.attacks import evasion
from art.estimators.classification import PyTorchClassifier

from hedgerow.contracts import Problem, Rows, Target
from hedgerow_models.dnn import Dnn
from hedgerow_models.ficnet import FicNet
from tests.parity.inputs import split
from tests.parity.torch_models import tensor, twin

BOUND = 50
"""The peers need a box. Rows are cut off at 10, so that this one never binds."""
MODELS = {
    "dnn": (Dnn(scaling="none", epochs=10), 1000),
    "ficnet": (FicNet(scaling="none", epochs=4, learning_rate=2e-3), 256),
}


@dataclass
class Arena:
    """Rows are z-scores and the network scales nothing, so everyone's unit is 1."""

    target: Target

    @cached_property
    def network(self):
        return twin(self.target.detector.module).eval().requires_grad_(False)

    def ours(self, attack):
        (budget,) = attack.budgets()
        return attack.perturb(self.target, budget, seed=0)

    def art(self, name, **options):
        x, y = self.target.rows.x, self.target.rows.y
        classes = len(self.target.problem.classes)
        classifier = PyTorchClassifier(
            self.network,
            torch.nn.CrossEntropyLoss(),
            x.shape[1:],
            classes,
            clip_values=(-BOUND, BOUND),
            preprocessing=None,
        )
        np.random.seed(0)
        quiet = {} if name == "FastGradientMethod" else {"verbose": False}
        attack = getattr(evasion, name)(classifier, batch_size=len(x), **quiet, **options)
        return attack.generate(x.copy(), np.eye(classes, dtype=np.float32)[y])

    def foolbox(self, name, epsilon=None, **options):
        model = foolbox.PyTorchModel(self.network, bounds=(-BOUND, BOUND))
        x, y = tensor(self.target.rows.x), tensor(self.target.rows.y).long()
        torch.manual_seed(0)
        changed = getattr(foolbox.attacks, name)(**options)(model, x, y, epsilons=epsilon)[1]
        # Where its Carlini-Wagner attack finds nothing, it gives a row of zeros.
        return torch.where(changed.any(dim=1, keepdim=True), changed, x).numpy()

    def pgd(self, peer, epsilon, norm, steps, stride, random=False):
        """The stride is a share of epsilon."""
        if peer == "foolbox":
            name = "LinfPGD" if norm == "linf" else "L2PGD"
            return self.foolbox(
                name, epsilon, steps=steps, rel_stepsize=stride, random_start=random
            )
        return self.art(
            "ProjectedGradientDescent",
            norm=np.inf if norm == "linf" else 2,
            eps=epsilon,
            eps_step=stride * epsilon,
            max_iter=steps,
            num_random_init=int(random),
        )

    def carlini_wagner(self, peer, searches, steps, rate):
        """The rate applies before the box's tanh, which makes it `BOUND` times as large."""
        both = {"binary_search_steps": searches, "initial_const": 1}
        if peer == "foolbox":
            return self.foolbox("L2CarliniWagnerAttack", steps=steps, stepsize=rate, **both)
        return self.art("CarliniL2Method", max_iter=steps, learning_rate=rate, **both)

    def distances(self, changed):
        """For each row that was right, the length of a move that fooled it, or infinity."""
        rows = self.target.rows
        before, after = (self.network(tensor(x)).argmax(1).numpy() for x in (rows.x, changed))
        moved = np.linalg.norm(changed - rows.x, axis=1)
        return np.where(after != rows.y, moved, np.inf)[before == rows.y]

    def success(self, changed):
        return np.isfinite(self.distances(changed)).mean()


def _figures(ours, theirs):
    """Both success rates, and our mean distance over theirs on the rows that both fooled."""
    both = np.isfinite(ours) & np.isfinite(theirs)
    return (
        np.isfinite(ours).mean(),
        np.isfinite(theirs).mean(),
        ours[both].sum() / theirs[both].sum(),
    )


def comparison(ours, theirs):
    return "success {:.4f} against {:.4f}, distance {:.3f} of theirs".format(
        *_figures(ours, theirs)
    )


def no_weaker(ours, theirs):
    success, their_success, distance = _figures(ours, theirs)
    return success >= their_success and distance <= 1


@cache
def arena(name, dataset, data, features=None, rows=None):
    """With every feature that varies, or every second one up to `features`."""
    parts = split(dataset, data, "multiclass", rows)
    model, attacked = MODELS[name]
    spread = parts.train.x.std(axis=0, dtype=np.float64)
    kept = np.flatnonzero(spread > 0)[:: 2 if features else 1][:features]
    centre, spread = parts.train.x.mean(axis=0, dtype=np.float64)[kept], spread[kept]
    train, validation, test = (
        Rows(np.nan_to_num((x.x[:, kept] - centre) / spread).clip(-10, 10).astype("float32"), x.y)
        for x in (parts.train, parts.validation, parts.test)
    )
    columns = {"features": [f"x{i}" for i in kept], "categories": {}}
    problem = Problem(**dict(parts.problem) | columns)
    test = test[np.random.default_rng(0).permutation(len(test))[:attacked]]
    detector = model.fit(problem, train, validation, seed=0)
    return Arena(Target(detector, problem, test, np.ones_like(test.x), train))
