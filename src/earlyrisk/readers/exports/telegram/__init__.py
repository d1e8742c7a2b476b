"""Telegram Desktop's JSON export, of one chat or of a whole account."""
