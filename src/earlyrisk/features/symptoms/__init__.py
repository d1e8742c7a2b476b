"""How close sentences and timelines are to symptoms, by anchor sentences and without labels."""
