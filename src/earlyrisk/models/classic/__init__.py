"""The three models of Ramiandrisoa and Mothe (2020). They need the extra `classic`."""
