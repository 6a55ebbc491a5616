"""flopwise with the licence that its peers' fast-math options take."""

from functools import partial

from race import with_flopwise

VERSION = with_flopwise.VERSION
entries = partial(with_flopwise.entries, precision="fast")
