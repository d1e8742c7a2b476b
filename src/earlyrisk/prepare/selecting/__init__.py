"""Label a cohort by hashtags and self-reports, and mask the terms that selected it."""
