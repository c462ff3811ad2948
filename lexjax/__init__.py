"""Detect depression and dementia from speech and transcripts, with every fit in one JAX program.

Names load on first use, so importing lexjax opens no device and the command starts at once.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
