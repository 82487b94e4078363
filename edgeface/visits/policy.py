"""The numbers by which faces are followed, described and judged, each with its reason.

Lengths are in face widths, and margins in spreads (the deviation of strangers' scores), so that they hold for any
camera and any method. Frames come about 0.1 s apart, and an interval such as 0.49 s stops just short of a whole number
of frames, so that jitter does not make it a frame longer. What depends on the feature network is in the embedder.
"""

import math
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Policy:
    # Beginning and ending

    # The landmark network's score to begin a track. It is high, since a pattern on a jumper must make no visit.
    surely_a_face: float = 0.99
    # Its score to go on with one. It is lower, since a face that turns or blurs is still there.
    still_a_face: float = 0.75
    # The share of the smallest face that begins a track, since a width is measured a pixel or two off.
    admitted_share: float = 0.9
    # The share of the smallest face that a followed one may shrink to, so that one at the limit does not come and go.
    smallest_share: float = 0.7
    # An undecided face with fewer sure looks was a flicker, and makes no event.
    fewest_looks: int = 3
    # A face unseen for longer has left. A glance over the shoulder takes less.
    leave_after_s: float = 3.0
    # A visit that is undecided for this long is told as `unclear`, so that nobody waits at the door unannounced.
    unclear_after_s: float = 2.9

    # Following

    # A face's speed predicts its place for this long at most, since people stop and turn.
    predict_s: float = 0.3
    # The landmark network is exact only near the middle of its crop. It looks again at a face that is this far off.
    off_mark_widths: float = 0.2
    # A lost face's place is worth that second look only above this score, since it is usually empty.
    trace_of_a_face: float = 0.1
    # A lost face is looked for where it was for this long, and this often. After that it is the detector's to find.
    seek_lost_for_s: float = 1.0
    seek_lost_every_s: float = 0.245
    # A face that appears this near to a lost one takes up its track. Its views then show whether that was right.
    reach_widths: float = 1.5
    # A face is calm until it has gone this far, which leaves it well within the landmark network's crop.
    stride_widths: float = 0.12
    # How long a calm face may go without a look. A decided one only has to be kept; an undecided one owes an answer.
    decided_rest_s: float = 0.49
    undecided_rest_s: float = 0.245
    # An undecided face gets no rest before it has this many views, which decide most visits.
    views_before_rest: int = 4

    # Background: a picture that stays at the same pixels is a portrait on the wall

    # Longer than a hand holds a picture still.
    background_after_s: float = 2.5
    # The points of a portrait jitter by less than this.
    background_sway_widths: float = 0.04
    # Boxes further apart are not the same place. This is quicker to test than the points, which counts in a crowd.
    background_box_widths: float = 0.3
    # The oldest places are forgotten beyond this many, which is more than any wall holds.
    most_portraits: int = 200

    # Describing, which costs the most

    # This many views are taken as fast as they come, for a quick answer.
    first_views: int = 3
    # After them, frames in a row add little to each other, so an undecided face is described only this often.
    describe_undecided_s: float = 0.29
    # A decided face is still described this often, in case someone else took its place.
    describe_decided_s: float = 1.45
    # A view is taken out of turn if it would make a portrait better by this much. Less is noise in the quality.
    better_portrait_by: float = 0.05
    # What is left of a portrait's quality if another face or the frame's edge is next to it.
    cramped_portrait_share: float = 0.85

    # Naming

    # The evidence is this many of the best views. The cap keeps a long visit from growing, in memory or in chances.
    kept_views: int = 16
    # A view displaces a kept one only if its quality is better by this much, so that the evidence comes to rest.
    better_view_by: float = 0.02
    # Most of this many best views must show the person: one perfect view can lift a mean, but not a majority.
    voting_views: int = 7
    # The margin over the threshold for 1, 2, 3, 4 and more views. A threshold is set for one photo, but a visit is
    # judged again with each view, which gives luck more chances. The mean of few views is the least steady.
    margins_by_views: tuple[float, ...] = (math.inf, 1.0, 0.6, 0.6, 0.3)
    # Noise shortens the mean of several views, and so lowers every score. It is restored to this length...
    clear_mean_length: float = 0.95
    # ...by a factor of at most this at quality 0, and of 1 at quality 1, since what parts clear views is not noise.
    most_noise_gain: float = 1.4
    # More margin to name someone already announced as a stranger, since that takes back what was said.
    former_stranger_margin: float = 0.5
    # Two faces in view together for longer are two people. For less, one face may have got a second track.
    together_s: float = 0.6

    # Strangers

    # So many good views are needed, since a member can look unlike themselves in one or two.
    stranger_views: int = 3
    # Down to this margin a face is near a threshold, and may well be a member's.
    near_threshold_margin: float = -1.0
    # Below it a member who is seen badly still scores this many spreads above the others, and a stranger seldom does.
    telling_lead: float = 2.4
    # Below this margin a face is nobody's, whatever its lead. That settles it in a household of one.
    plain_stranger_margin: float = -3.0
    # How long a face must have been seen well, since the first views of a member may be unlucky.
    stranger_after_s: float = 1.0

    # Another face on the same track

    # This many good views in a row of another face start a new visit. Fewer may be a grimace or a passing hand.
    doubts_to_split: int = 3
    # In a stranger's visit, a view counts as a member's only above this margin, which luck seldom reaches.
    newcomer_margin: float = 1.0

    def margin_to_name(self, views: int, *, called_stranger: bool, final: bool) -> float:
        """The spreads by which the mean of `views` views must pass the threshold. `final`: no more will come."""
        margin = self.former_stranger_margin if called_stranger else 0.0
        if views == 1 and final:  # a lone picture is judged once, as a photo is
            return margin
        row = min(views, len(self.margins_by_views)) - 1
        return margin + self.margins_by_views[row]

    def noise_gain(self, mean_length: float, quality: float) -> float:
        """The factor that restores what noise took from a mean of views of this quality."""
        most = 1 + (self.most_noise_gain - 1) * (1 - quality)
        if mean_length * most <= self.clear_mean_length:
            return most
        return max(self.clear_mean_length / mean_length, 1.0)


POLICY = Policy()
