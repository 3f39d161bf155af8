"""Writers of bags, each a function of a file, the bags and a Target, and writers of other tables."""
