"""Find symptoms in sentences and timelines without labels: by the sentence model, or by anchors."""
