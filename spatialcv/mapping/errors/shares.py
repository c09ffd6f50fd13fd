"""A beta distribution for a share: of an event among rows, or of positives among people."""

from scipy.special import betainc, betaincinv

from spatialcv._common import Array, arg
from spatialcv.mapping.errors.base import Means, Request, around


def beta_columns(means: Means, request: Request) -> dict[str, Array]:
    """From the beta distribution that has each share's mean and variance."""
    share = means.middle
    worth = (share * (1 - share) / means.variance - 1).clip(1e-3)  # in independent rows
    shapes = worth * share, worth * (1 - share)
    columns = around(means.predicted, *(betaincinv(*shapes, p) for p in request.tails))
    columns["expected_error"] = means.expected_error
    if request.threshold is not None:
        columns["probability_above"] = 1 - betainc(*shapes, request.threshold)
    return columns


def check_share(request: Request) -> None:
    if request.threshold is not None and not 0 <= request.threshold <= 1:
        raise ValueError(
            f"{arg('threshold')} is a share of the event here, from 0 to 1; got "
            f"{request.threshold!r}."
        )
