"""What models read: computed from each post alone, with nothing learned and no state."""
