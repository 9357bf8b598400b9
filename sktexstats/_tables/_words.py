"""Plain words for the planes of a pyramid."""

from typing import NamedTuple

from sktexstats.pyramid import Convention, stripe_angle


class Words(NamedTuple):
    n_orientations: int
    convention: Convention

    def stripes(self, level: int, orientation: int) -> str:
        angle = stripe_angle(orientation, self.n_orientations, self.convention)
        names = {0.0: "horizontal", 90.0: "vertical"}
        direction = names.get(angle, f"{angle:.4g}°")
        return f"{direction} stripes of period {2 ** (level + 1)} px"

    def both(self, first: tuple[int, int], second: tuple[int, int]) -> str:
        return f"{self.stripes(*first)} and {self.stripes(*second)}"


def blurred(level: int) -> str:
    return f"the image blurred to periods over {2**level} px"


def apart(level: int, lag: tuple[int, int]) -> str:
    """Say a lag in pixels, as the step that does not go up."""
    down, right = (2 ** (level - 1) * step for step in max(lag, (-lag[0], -lag[1])))
    steps = [f"{down} px down"] * bool(down)
    steps += [f"{abs(right)} px {'right' if right > 0 else 'left'}"] * bool(right)
    return " and ".join(steps)
