"""A trained network, its twin in PyTorch, and the same attacks by us, ART and Foolbox."""

from dataclasses import dataclass
from functools import cache, cached_property

import foolbox
import numpy as np
import torch
from art.attacks import evasion
from art.estimators.classification import PyTorchClassifier
from flax import nnx

from hedgerow.contracts import Problem, Rows, Target
from hedgerow.data.protocol import Plan
from hedgerow.data.sample import draw
from hedgerow.data.split import cuts
from hedgerow.training import Conv, ParallelConv
from hedgerow_datasets.rt_iot2022 import RtIot2022
from hedgerow_models.dnn import Dnn
from hedgerow_models.ficnet import Block, FicNet, Network, as_sequence

FEATURES = 29
BOUND = 50
"""The peers need a box. Rows are cut off at 10, so that this one never binds."""
MODELS = {
    "dnn": (Dnn(scaling="none", epochs=10), 1000),
    "ficnet": (FicNet(scaling="none", epochs=4, learning_rate=2e-3), 256),
}


def tensor(array):
    return torch.tensor(np.array(array[...]))


class Apply(torch.nn.Module):
    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, torch.nn.ModuleList(parts)

    def forward(self, x):
        return self.function(x, *self.parts)


def twin(node):
    """The same layers and weights, in evaluation mode, over `(row, channel, position)`."""
    nn = torch.nn
    match node:
        case nnx.Sequential():
            return nn.Sequential(*map(twin, node.layers))
        case nnx.Linear() | Conv():
            kernel = tensor(node.kernel)
            weight = kernel.permute(*reversed(range(kernel.ndim)))
            outputs, inputs, *width = weight.shape
            layer = nn.Conv1d(inputs, outputs, *width, padding="same") if width else None
            layer = layer or nn.Linear(inputs, outputs)
            layer.load_state_dict({"weight": weight, "bias": tensor(node.bias)})
            return layer
        case nnx.BatchNorm():
            layer = nn.BatchNorm1d(node.num_features, eps=node.epsilon)
            layer.weight.data, layer.bias.data = tensor(node.scale), tensor(node.bias)
            layer.running_mean, layer.running_var = tensor(node.mean), tensor(node.var)
            return layer
        case ParallelConv():
            return Apply(lambda x, *c: torch.cat([f(x) for f in c], 1), *map(twin, node.branches))
        case Block():
            return Apply(lambda x, layers: (layers(x) + x).relu(), twin(node.layers))
        case Network():
            gate = nn.Sequential(
                twin(node.excitation.squeeze), nn.ReLU(), twin(node.excitation.excite), nn.Sigmoid()
            )
            weigh = Apply(lambda x, gate: x * gate(x), gate)
            return nn.Sequential(
                twin(node.body), Apply(lambda x: x.mean(2)), weigh, twin(node.head)
            )
    if node is as_sequence:
        return Apply(lambda x: x[:, None])
    return nn.ReLU() if node is nnx.relu else nn.Identity()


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
def arena(name, data):
    """RT-IoT2022's classes, with as many features as FICNet has in its paper."""
    split = cuts(draw(RtIot2022().load(data), merge=True), Plan(), "multiclass")[0].split()
    model, rows = MODELS[name]
    spread = split.train.x.std(axis=0, dtype=np.float64)
    kept = np.flatnonzero(spread > 0)[::2][:FEATURES]
    centre, spread = split.train.x.mean(axis=0, dtype=np.float64)[kept], spread[kept]
    train, validation, test = (
        Rows(((part.x[:, kept] - centre) / spread).clip(-10, 10).astype(np.float32), part.y)
        for part in (split.train, split.validation, split.test)
    )
    problem = Problem(**dict(split.problem) | {"features": [f"x{i}" for i in kept]})
    test = test[np.random.default_rng(0).permutation(len(test))[:rows]]
    detector = model.fit(problem, train, validation, seed=0)
    return Arena(Target(detector, problem, test, np.ones_like(test.x), train))
