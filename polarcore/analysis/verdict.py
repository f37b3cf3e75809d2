"""Good, fair or poor: what is wrong with a result, where, and what to change in the next take."""

from dataclasses import dataclass

import numpy as np

from polarcore.analysis.damage import NO_PARTNER, find_damage, total_error
from polarcore.analysis.jitter import rms
from polarcore.analysis.traces import EYES, Traces

DEFAULT_LABEL = "temporal"
VERDICTS = ("good", "fair", "poor")
FAIR = 0.5  # on the scale of concern, where 1 is poor

# The value at which each figure makes a result poor. Half of it makes one fair.
POOR_ERROR = 18.0
POOR_FLICKER = 4.0
POOR_PEAK = 16.0
POOR_CLIPPED = 0.2
POOR_DOUBT = 1.4  # one less the confidence, which can therefore make a result fair but not poor
POOR_UNENHANCED = 0.2
FAIR_GAPS = 0.02  # share of the lenses not fully enhanced, where both cameras ran
WORTH_TELLING = 4.0  # grey levels of error

_MORE_LIGHT = "Put more light on the face, and dim the screen or turn away from the window."
_CHART = (
    "Unless this is glare that was left in, lock both cameras' exposure and white balance, and calibrate with a chart."
)
_WORDS = {
    "glare": ("The glare is too bright beside the eye for all of the eye to be recovered", _MORE_LIGHT),
    "reflection": (
        "Some of the reflection is left",
        "Use rigid, curved lenses, and bring the cameras closer together.",
    ),
    "smear": ("The eye is smeared, and has lost detail that the camera recorded", f"{_MORE_LIGHT} Come closer."),
    "stains": ("The lens has coloured stains", "Dim coloured screens and lamps that the lenses mirror."),
    "colour cast": ("The lens has another colour than the skin beside it", _CHART),
    "too dark": (
        "The lens is darker than the skin beside it, which leaves a step at the rim",
        "Light the face from the front, and calibrate with a chart.",
    ),
    "too bright": ("The lens is brighter than the skin beside it, which leaves a step at the rim", _CHART),
    "flicker": ("The eye flickers", "Lock both cameras' exposure, and keep moving pictures out of the lenses."),
    "gaps": (
        "Some frames are left as recorded",
        "Keep both lenses in sight of both cameras; mend outlines with annotate, or trim the take with start and end.",
    ),
    "clipping": (
        "The glare clips, so the eye behind it is a guess",
        "Lower the exposure until the reflections keep their detail.",
    ),
    "low confidence": ("The method itself has little confidence in the eye", _MORE_LIGHT),
    "other wearer": ("Someone else wears the glasses too, and keeps a black lens", "Film one wearer at a time."),
    "not judged": ("The picture has not been judged", "Run polarcore process again, which measures it."),
}


@dataclass(frozen=True)
class Fault:
    name: str
    where: tuple[int, int] | None = None  # the frame and eye in which it is greatest

    @property
    def description(self) -> str:
        place = f", most in the {EYES[self.where[1]]} eye at frame {self.where[0]}" if self.where else ""
        return f"{_WORDS[self.name][0]}{place}."

    @property
    def advice(self) -> str:
        return _WORDS[self.name][1]


@dataclass(frozen=True)
class Judgement:
    error: float  # estimated, in grey levels; NaN if the picture was not measured
    concern: float  # the worst of the figures, each on a scale where 1 is poor
    faults: list[Fault]  # worst first; a good result has none

    @property
    def verdict(self) -> str:
        return VERDICTS[_grade(self.concern)]


def judge(traces: Traces, other_wearers: int = 0) -> Judgement:
    damage, values = find_damage(traces), traces.values
    error, unenhanced = total_error(damage), ~(values["strength"] > 0)
    gaps = (values["strength"] < 1) & (values["status"] != NO_PARTNER)
    doubt = np.where(values["eye_confidence"] > 0, 1 - values["eye_confidence"], np.nan)  # 0: the method gives none
    limits = {
        _at_greatest("flicker", values["flicker"]): np.fmax(
            rms(values["flicker"]) / POOR_FLICKER, np.fmax.reduce(values["flicker"], None) / POOR_PEAK
        ),
        _at_greatest("clipping", values["clipped"]): _mean(values["clipped"]) / POOR_CLIPPED,
        _at_greatest("low confidence", doubt): _mean(doubt) / POOR_DOUBT,
        _at_greatest("gaps", 1 - values["strength"]): max(
            unenhanced.mean() / POOR_UNENHANCED, FAIR * (gaps.mean() > FAIR_GAPS)
        ),
        Fault("other wearer"): FAIR * (other_wearers > 0),
        Fault("not judged"): FAIR * (not damage and not unenhanced.all()),
    }
    ranked = [(concern, fault) for fault, concern in limits.items() if concern >= FAIR]
    if error >= FAIR * POOR_ERROR:
        told = [one for one in damage[:3] if one.error >= WORTH_TELLING or one is damage[0]]
        named = {fault.name for _, fault in ranked}
        ranked += [
            (one.error / POOR_ERROR, Fault(one.name, (one.frame, one.eye))) for one in told if one.name not in named
        ]
    faults = [fault for _, fault in sorted(ranked, key=lambda pair: -pair[0])]
    return Judgement(error, float(np.nanmax([error / POOR_ERROR, *limits.values()])), faults)


def precedence(label: str, concern: float) -> tuple[int, bool, float]:
    """A session went as well as its best result, so a baseline does not count against it. Ties go to the default."""
    return _grade(concern), label != DEFAULT_LABEL, concern


def _grade(concern: float) -> int:
    return min(int(concern / FAIR), 2)


def _at_greatest(name: str, trace: np.ndarray) -> Fault:
    return Fault(name, divmod(int(np.nanargmax(trace)), 2) if np.isfinite(trace).any() else None)


def _mean(trace: np.ndarray) -> float:
    return float(np.nanmean(trace)) if np.isfinite(trace).any() else np.nan
