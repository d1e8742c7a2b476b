"""How close sentences and timelines are to symptoms, by anchor sentences and without labels."""

from earlyrisk.features.symptoms.anchors import ALL, Anchors, built_in_list, read_anchors
from earlyrisk.features.symptoms.profile import Profile, Sentence, subject_profile
from earlyrisk.features.symptoms.similarity import MEMORY, Directions, pooled

__all__ = [
    "ALL",
    "MEMORY",
    "Anchors",
    "Directions",
    "Profile",
    "Sentence",
    "built_in_list",
    "pooled",
    "read_anchors",
    "subject_profile",
]
