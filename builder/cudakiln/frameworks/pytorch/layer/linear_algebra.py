"""LAPACK's routines under their old names, with their old order of arguments and results."""

from collections import namedtuple

from cudakiln.frameworks.pytorch.layer.switches import changed, give, installed, torch
from cudakiln.guest.layer.callers import TYPE_CHECKING
from cudakiln.guest.layer.patching import NotRestored

if TYPE_CHECKING:
    from typing import Any  # noqa: F401

Solved = namedtuple("Solved", "solution LU")
Fitted = namedtuple("Fitted", "solution QR")
Eigen = namedtuple("Eigen", "eigenvalues eigenvectors")


def install(torch):
    # type: (Any) -> None
    went = {
        (1, 2): (potrf, potrs, potri, gesv, trtrs, btrifact, btrifact_with_info, btrisolve),
        (1, 3): (gels,),
        (1, 12): (solve,),
        (1, 13): (lstsq, eig, matrix_rank),
        (2, 0): (symeig,),
    }
    for release in filter(lambda each: changed(*each), went):
        names = {each.__name__: each for each in went[release]}
        give(torch, **names)
        give(torch.Tensor, **names)
    if changed(1, 2):
        give(torch, btriunpack=torch.lu_unpack)


def potrf(a, upper=True):
    # type: (Any, bool) -> Any
    if upper:  # only that triangle was read
        return potrf(a.transpose(-1, -2), False).transpose(-1, -2)
    return torch.linalg.cholesky(a) if installed >= (1, 8) else torch.cholesky(a)


def potrs(b, factor, upper=True):
    # type: (Any, Any, bool) -> Any
    return torch.cholesky_solve(_columns(b), factor, upper)


def potri(factor, upper=True):
    # type: (Any, bool) -> Any
    return torch.cholesky_inverse(factor, upper)


def trtrs(b, a, upper=True, transpose=False, unitriangular=False):
    # type: (Any, Any, bool, bool, bool) -> Any
    return torch.triangular_solve(_columns(b), a, upper, transpose, unitriangular)


def btrifact(a, pivot=True):
    # type: (Any, bool) -> Any
    return torch.lu(a, pivot)


def btrifact_with_info(a, pivot=True):
    # type: (Any, bool) -> Any
    return torch.lu(a, pivot, True)


def btrisolve(b, factors, pivots):
    # type: (Any, Any, Any) -> Any
    if b.dim() < factors.dim():
        return torch.lu_solve(b.unsqueeze(-1), factors, pivots).squeeze(-1)
    return torch.lu_solve(b, factors, pivots)


def solve(b, a):
    # type: (Any, Any) -> Any
    return Solved(torch.linalg.solve(a, b), torch.linalg.lu_factor(a.detach())[0])


def gesv(b, a):
    # type: (Any, Any) -> Any
    return (solve if installed >= (1, 12) else torch.solve)(_columns(b), a)


def lstsq(b, a):
    # type: (Any, Any) -> Any
    """Below the solution come rows whose squares add up to the residuals."""
    b, (rows, columns) = _columns(b), a.shape
    if rows < columns:
        return Fitted(torch.linalg.pinv(a).mm(b), torch.geqrf(a.detach().t())[0].t())
    factors, reflectors = torch.geqrf(a.detach())
    turned = torch.ormqr(factors, reflectors, b.detach(), transpose=True)
    top = torch.linalg.solve_triangular(factors[:columns], turned[:columns], upper=True)
    return Fitted(torch.cat([top, turned[columns:]]), factors)


def gels(b, a):
    # type: (Any, Any) -> Any
    return (lstsq if installed >= (1, 13) else torch.lstsq)(_columns(b), a)


def symeig(a, eigenvectors=False, upper=True):
    # type: (Any, bool, bool) -> Any
    values, vectors = torch.linalg.eigh(a, "U" if upper else "L")
    return Eigen(values, vectors if eigenvectors else a.new_empty(0))


def eig(a, eigenvectors=False):
    # type: (Any, bool) -> Any
    if a.is_complex():
        raise NotRestored("PyTorch 1.13 removed torch.eig", "Call torch.linalg.eig.")
    values, vectors = torch.linalg.eig(a)
    # A conjugate pair's two columns held the real and the imaginary part of the first's vector.
    packed = torch.where(values.imag < 0, -vectors.imag, vectors.real)
    return Eigen(torch.view_as_real(values), packed if eigenvectors else a.new_empty(0))


def matrix_rank(a, tol=None, symmetric=False):
    # type: (Any, Any, bool) -> Any
    return torch.linalg.matrix_rank(a, atol=tol, hermitian=symmetric)


def _columns(b):
    # type: (Any) -> Any
    return b.unsqueeze(1) if b.dim() == 1 else b
