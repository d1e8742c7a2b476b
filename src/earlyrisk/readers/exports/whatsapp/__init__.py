"""A chat that WhatsApp exported as text, on Android or an iPhone."""
