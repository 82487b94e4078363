"""The numbers by which a face is judged live or a picture, each with its reason.

Evidence is in log odds: above 0 it speaks for a person, and below for a picture. Lengths are in face widths.
"""

from dataclasses import dataclass
from typing import Literal

from edgeface.vision.align import Box

Mode = Literal["on", "off", "strict"]
SMALLEST_PX = 20  # a narrower face is not measured: the network was taught on none, and it earns no name


@dataclass(frozen=True, kw_only=True)
class Rules:
    # Weighing

    # A view is compared with the oldest one within this time: a head has turned by then, but not too far.
    baseline_s: float = 0.65
    # What surroundings that plainly move with the face take from the evidence.
    carried_weight: float = 3.0
    # What those that stay behind add. It is less, since a print that is cut close leaves them behind too.
    left_behind_weight: float = 1.5
    # What a face that moves and stays flat takes from the evidence.
    flat_weight: float = 3.0
    # What one in relief adds. It is less, since a replayed video and a bent print have relief too.
    relief_weight: float = 1.0
    # Relief of this size says nothing: a moving print mostly shows less, and a moving head more.
    neutral_relief: float = 0.012
    # Flatness counts in full once the face has gone this far. A head that barely moves is flat too.
    telling_travel: float = 0.15
    # A face that has gone no further, beyond what noise explains, is perfectly still. A person at rest sways more.
    still_travel: float = 0.002
    # Noise makes up relief as well as travel, so this share of a view's relief is taken off its travel...
    noise_share: float = 0.5
    # ...but no more than this, since the relief of someone who talks is no noise.
    most_noise: float = 0.008

    # Deciding

    # With less evidence than this, once the waiting is over, a face is a picture.
    picture_below: float = 0.0
    # With this much it is live. Between the two nothing can be told.
    live_from: float = 3.0
    # With less than this it is a picture without more waiting.
    plain_picture_below: float = -3.0
    # One view can mislead, and two show too little motion.
    fewest_views: int = 3
    # The latest views must pass by themselves, or a picture slid before a live face would borrow that face's evidence.
    latest_views: int = 2
    # The evidence is the mean of at most this many views, which bounds a long wait's memory.
    kept_views: int = 30
    # No face is called a picture sooner. Its name is withheld meanwhile, so the wait gives nothing away.
    plain_picture_after_s: float = 0.49
    # How long a face that looks live, but not surely so, waits for its name.
    patience_s: float = 0.59
    # How long one that is still, or looks like a picture, is given to show otherwise.
    longest_wait_s: float = 1.95

    # Looking again

    # A pass lets a name through for this long. A name that is earned later may be that of a picture raised since.
    pass_lasts_s: float = 0.25
    # A face whose width changes by this factor from one view to the next is another one.
    jump_factor: float = 1.3
    # A still face is looked at again once it has gone this far, which is well over the jitter of its box.
    stirred_widths: float = 0.06
    # Any picture is looked at again once it has come this much nearer, since a far view may have wronged a person.
    nearer_factor: float = 1.5

    def is_jump(self, before: Box, after: Box) -> bool:
        narrower, wider = sorted((before[2], after[2]))
        return wider > self.jump_factor * narrower


RULES = Rules()
