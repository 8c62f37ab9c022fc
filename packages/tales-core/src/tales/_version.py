__version__ = "0.2.0"
"""The version of TALES, which all its packages and their pins of each other are built with."""
