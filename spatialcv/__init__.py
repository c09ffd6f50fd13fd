"""Cross-validation for data that has a place, a time or a group."""

import lazy_loader

__version__ = "0.5.0"

# The public names are listed in __init__.pyi and load on first use, so that the command line
# can answer --help without importing GeoPandas and scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
