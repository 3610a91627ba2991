"""Batch normalisation before version 5: `test`, and how its running variance began and grew."""

import functools

from cudakiln.frameworks.chainer.layer.arguments import by_name
from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.patching import restore

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

_ORDER = "size decay eps dtype use_gamma use_beta initial_gamma initial_beta use_cudnn"


def restore_all(written_for, chainer):
    # type: (tuple[int, ...], Any) -> None
    links = chainer.links
    kind = links.BatchNormalization
    usual = {"eps": 1e-5} if written_for < (1, 14) else {}

    @restore(kind, "__init__")
    def initialise(new, self, *arguments, **options):
        # type: (Any, Any, *Any, **Any) -> None
        named = dict(usual, **by_name(_ORDER, arguments, options))
        use_cudnn = named.pop("use_cudnn", True)
        new(self, initial_avg_var=0, **named)
        self.use_cudnn, self._is_old = use_cudnn, True

    def with_normalisation_inside(new, self, *arguments, **options):
        # type: (Any, Any, *Any, **Any) -> None
        new(self, *arguments, **options)
        for link in (each for each in self.links() if isinstance(each, kind)):
            link.avg_var.fill(0)
            vars(link).update(usual, _is_old=True)

    for holder in (links.InceptionBN, links.BatchRenormalization):
        restore(holder, "__init__")(with_normalisation_inside)

    def call(new, self, x, test=False, finetune=False):
        # type: (Any, Any, Any, bool, bool) -> Any
        is_training = not test or (finetune and written_for < (1, 15))
        with chainer.using_config("train", bool(is_training)):
            return new(self, x, finetune=finetune)

    if written_for < (2,):
        restore(kind, "__call__")(call)
    if written_for < (4,):
        _eps_in_running_variance(written_for, chainer, kind)


def _eps_in_running_variance(written_for, chainer, kind):
    # type: (tuple[int, ...], Any, Any) -> None
    """It went in wherever cuDNN did not compute, and before 1.21 a test did not add it again.

    This holds for each link that old code made, as other links call those.
    """
    new = kind.forward

    @functools.wraps(new)
    def forward(self, x, **options):
        # type: (Any, Any, **Any) -> Any
        by_cudnn = written_for >= (1, 14) and self.xp.__name__ != "numpy" and self.use_cudnn
        if by_cudnn or not self._is_old:
            return new(self, x, **options)
        if not chainer.config.train and written_for < (1, 21):
            gamma = self._get_gamma()[0] if self.gamma is None else self.gamma
            beta = self._get_beta()[0] if self.beta is None else self.beta
            statistics = self.avg_mean, self.avg_var - self.eps
            return chainer.functions.fixed_batch_normalization(
                x, gamma, beta, *statistics, eps=self.eps
            )
        result = new(self, x, **options)
        if chainer.config.train:
            count = x.size // self.avg_var.size
            weight = 1.0 / self.N if options.get("finetune") else 1 - self.decay
            self.avg_var += weight * self.eps * count / max(count - 1, 1)
        return result

    kind.forward, kind.use_cudnn, kind._is_old = forward, True, False
