"""Early risk detection on people's timelines. A research aid, never a diagnosis."""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported at first use, so that the command starts
# at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
