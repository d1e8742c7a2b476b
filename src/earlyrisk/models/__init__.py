"""Models, which give a score after each post, and the policies that turn scores into alerts."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
