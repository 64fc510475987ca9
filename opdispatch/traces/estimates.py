"""Adding the time model's estimates to launches."""

from collections.abc import Sequence
from dataclasses import replace

from opdispatch.core.errors import DispatchError
from opdispatch.core.specs import Launch
from opdispatch.output import progress
from opdispatch.registry.facts import Registry
from opdispatch.timing.model import TimeModel, architecture_of, time_model


def model_for(launches: Sequence[Launch], facts: Registry, soc: str | None) -> TimeModel | None:
    """For `soc`, or else the variant of their earlier estimates, or else their first chip with measurements."""
    soc = soc or next((launch.soc for launch in launches if launch.soc in facts.timing().socs), None)
    if soc is not None:
        return time_model(facts, architecture_of(facts, soc).name, soc)
    names = dict.fromkeys(launch.arch or facts.default_architecture for launch in launches)
    models = (time_model(facts, name) for name in names if name in facts.architectures)
    return next(filter(None, models), None)


def is_for(model: TimeModel, arch: str | None, facts: Registry) -> bool:
    """A launch that names no chip is taken to be of the model's."""
    try:
        return arch is None or model.soc.arch in facts.architecture(arch).lineage
    except DispatchError:  # an overlay's chip, without the overlay
        return False


def estimated(launches: Sequence[Launch], facts: Registry, model: TimeModel | None) -> list[Launch]:
    """The same launches with `soc` and `estimate_ns`, which are None for those of another chip."""
    served = {arch for arch in {launch.arch for launch in launches} if model and is_for(model, arch, facts)}

    def with_estimate(launch: Launch) -> Launch:
        if model and launch.arch in served:
            return replace(launch, soc=model.soc.name, estimate_ns=model.estimate_ns(launch))
        return replace(launch, soc=None, estimate_ns=None)

    return [with_estimate(launch) for launch in progress.tracked(launches, "Estimating")]
