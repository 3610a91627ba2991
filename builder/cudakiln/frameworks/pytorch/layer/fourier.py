"""Fourier transforms from when a complex number was a last dimension of size 2."""

from cudakiln.frameworks.pytorch.layer.switches import before, changed, give, operation, torch
from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.imports import View
from cudakiln.guest.layer.patching import NotRestored

if TYPE_CHECKING:
    from typing import Any  # noqa: F401


def install(torch):
    # type: (Any) -> None
    if changed(1, 8):
        give(torch.Tensor, fft=fft, ifft=ifft, rfft=rfft, irfft=irfft)
        give(torch, fft=_FunctionAndModule("torch.fft", torch.fft), ifft=ifft)
        give(torch, rfft=rfft, irfft=irfft)
    if changed(2, 0):
        operation("stft")(_stft)
        operation("istft")(_istft)
    if before(0, 4, 1):
        operation("stft")(_refuse_stft)


class _FunctionAndModule(View):
    def __call__(self, *arguments, **options):
        # type: (*Any, **Any) -> Any
        return fft(*arguments, **options)


def fft(input, signal_ndim, normalized=False):
    # type: (Any, int, bool) -> Any
    return torch.view_as_real(torch.fft.fftn(_complex(input), **_how(signal_ndim, normalized)))


def ifft(input, signal_ndim, normalized=False):
    # type: (Any, int, bool) -> Any
    return torch.view_as_real(torch.fft.ifftn(_complex(input), **_how(signal_ndim, normalized)))


def rfft(input, signal_ndim, normalized=False, onesided=True):
    # type: (Any, int, bool, bool) -> Any
    transform = torch.fft.rfftn if onesided else torch.fft.fftn
    return torch.view_as_real(transform(input, **_how(signal_ndim, normalized)).clone())


def irfft(input, signal_ndim, normalized=False, onesided=True, signal_sizes=None):
    # type: (Any, int, bool, bool, Any) -> Any
    spectrum = _complex(input)
    # With both sides given, the second was taken to mirror the first, and never read.
    sizes = list(spectrum.shape[-signal_ndim:])
    if onesided:
        sizes[-1] = 2 * sizes[-1] - 1  # an odd length was assumed, and now an even one is
    return torch.fft.irfftn(spectrum, s=signal_sizes or sizes, **_how(signal_ndim, normalized))


def _how(signal_ndim, normalized):
    # type: (int, bool) -> Any
    return {"dim": tuple(range(-signal_ndim, 0)), "norm": "ortho" if normalized else "backward"}


def _complex(pairs):
    # type: (Any) -> Any
    return torch.complex(*pairs.unbind(-1))


def _stft(new, input, *arguments, **options):
    # type: (Any, Any, *Any, **Any) -> Any
    if options.get("return_complex") is not None or len(arguments) > 8 or input.is_complex():
        return new(input, *arguments, **options)
    return torch.view_as_real(new(input, *arguments, **dict(options, return_complex=True)))


def _istft(new, input, *arguments, **options):
    # type: (Any, Any, *Any, **Any) -> Any
    return new(input if input.is_complex() else _complex(input), *arguments, **options)


def _refuse_stft(new, *arguments, **options):
    # type: (Any, *Any, **Any) -> None
    raise NotRestored(
        "PyTorch 0.4.1 changed the arguments of torch.stft and the layout of its result",
        "Rewrite the call, and say `written_for: {pytorch: 0.4.1}`.",
    )
