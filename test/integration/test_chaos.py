"""The short version of the soak."""

from soak import chaos
from soak.trial import run_short


def test_chaos(stage):
    run_short(chaos.run, stage)
