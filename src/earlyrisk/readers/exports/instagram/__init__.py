"""Instagram's JSON export: posts, stories, reels, comments, pictures and follower counts."""
