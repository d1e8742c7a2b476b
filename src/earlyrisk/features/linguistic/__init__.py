"""The 256 features of Ramiandrisoa and Mothe (2020): 58 after IRIT 2018, seasons, and Empath."""
