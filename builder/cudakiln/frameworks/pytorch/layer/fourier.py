"""Fourier transforms from when a complex number was a last dimension of size 2."""

from cudakiln.frameworks.pytorch.layer.switches import before, changed, give, operation, torch
from cudakiln.guest.layer.imports import View
from cudakiln.guest.layer.patching import NotRestored


def install(torch):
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
        return fft(*arguments, **options)


def fft(input, signal_ndim, normalized=False):
    return torch.view_as_real(torch.fft.fftn(_complex(input), **_how(signal_ndim, normalized)))


def ifft(input, signal_ndim, normalized=False):
    return torch.view_as_real(torch.fft.ifftn(_complex(input), **_how(signal_ndim, normalized)))


def rfft(input, signal_ndim, normalized=False, onesided=True):
    transform = torch.fft.rfftn if onesided else torch.fft.fftn
    return torch.view_as_real(transform(input, **_how(signal_ndim, normalized)).clone())


def irfft(input, signal_ndim, normalized=False, onesided=True, signal_sizes=None):
    spectrum = _complex(input)
    # With both sides given, the second was taken to mirror the first, and never read.
    sizes = signal_sizes or (None if onesided else spectrum.shape[-signal_ndim:])
    return torch.fft.irfftn(spectrum, s=sizes, **_how(signal_ndim, normalized))


def _how(signal_ndim, normalized):
    return {"dim": tuple(range(-signal_ndim, 0)), "norm": "ortho" if normalized else "backward"}


def _complex(pairs):
    return torch.complex(*pairs.unbind(-1))


def _stft(new, input, *arguments, **options):
    if options.get("return_complex") is not None or len(arguments) > 8 or input.is_complex():
        return new(input, *arguments, **options)
    return torch.view_as_real(new(input, *arguments, **dict(options, return_complex=True)))


def _istft(new, input, *arguments, **options):
    return new(input if input.is_complex() else _complex(input), *arguments, **options)


def _refuse_stft(new, *arguments, **options):
    raise NotRestored(
        "PyTorch 0.4.1 changed the arguments of torch.stft and the layout of its result",
        "Rewrite the call, and say `written_for: {pytorch: 0.4.1}`.",
    )
