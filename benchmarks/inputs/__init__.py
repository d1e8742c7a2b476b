"""Invented inputs. Each writer takes a new folder and a size."""
