"""The fused eye's last step: keep its light above black, and mend the colour that glare has stained."""

import numpy as np

from polarcore.methods.temporal.features import log_energy
from polarcore.methods.temporal.network import WIDTH, Network
from polarcore.methods.temporal.planes import Planes, Time, enlarge, halve, joined, library, over_time, spread

MOST_MENDED = 0.5  # the largest share of any choice
BLACK = 0.01  # added to light, in units of the skin's, before it divides anything


def mend_tones(
    brightness: Planes, half: Planes, glare: Planes, grey: np.ndarray, hidden: Planes, time: Time, network: Network
) -> tuple[Planes, Planes]:
    """The eye's brightness and colours at full size, and the variance of its brightness at half size.

    `half` is the eye at half size, `glare` what was subtracted from it, `grey` the colour of white, and `hidden` what
    the network made of the finest band. A small error of the scale matters most in a dark iris, which has little
    colour of its own. So the colour is mixed with what it would be in the hue of its surroundings, and of white, and a
    share of the usual glare's colour is added or taken away.
    """
    xp = library(half)
    light, colour, haze = xp.clip(half[:1], 0, None) + BLACK, half[1:], over_time(time.long, glare)
    nearby = spread(halve(halve(joined(light, colour))), half)
    choices = colour, light * nearby[1:] / nearby[:1], light * xp.asarray(grey.reshape(2, 1, 1, 1)), 0.1 * haze[1:]
    known = joined(_describe(choices, (light, nearby[:1], haze[:1])), hidden)
    answers = network.answer("finish", network.rectify(network.linear("finish.known", known, WIDTH)), 6)
    shares = xp.tanh(0.3 * answers[:4])[:, None]
    colour = colour + MOST_MENDED * sum(share * choice for share, choice in zip(shares, choices, strict=True))
    brightness = _above_black(brightness, spread(1e-4 * xp.exp(answers[4:5]), brightness))
    # Colour is carried to full size in the root of light, as video carries it, so thin dark lines get little of it.
    colour = enlarge(colour / xp.sqrt(light + 2 * BLACK), brightness) * xp.sqrt(brightness + 3 * BLACK)
    return joined(brightness, colour), 1e-3 * xp.exp(answers[5:])


def _describe(choices: tuple[Planes, ...], lights: tuple[Planes, ...]) -> Planes:
    """How strong each choice of colour is, and how like the first. The network is not shown which hue it has."""
    colour, xp = choices[0], library(choices[0])
    signals = (*choices, colour - choices[1], colour - choices[2], *lights)
    energies = [(signal * signal).sum(0)[None] for signal in signals]
    likeness = [
        (colour * choice).sum(0)[None] / xp.sqrt(energies[0] * energy + 1e-10)
        for choice, energy in zip(choices[1:], energies[1:], strict=False)
    ]
    return joined(log_energy(joined(*energies)), *likeness)


def _above_black(light: Planes, variance: Planes) -> Planes:
    """Light is never negative, so an uncertain value near black is more likely a little above it."""
    return (light + library(light).sqrt(light * light + variance)) / 2
