"""What Zoo Runner does, a module for each use: options in, a result out.

Nothing here prints, exits or handles signals, and all of it works on any thread.
"""

import logging

VERSION = "0.2.0"
LOGGERS = ("zoo_app", "zoo_checker", "report")

for _name in LOGGERS:
    # Else Python would print warnings for a program that has not set up logging.
    logging.getLogger(_name).addHandler(logging.NullHandler())
