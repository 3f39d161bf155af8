"""Reading a file of bags into Python."""

import os
from typing import Any

from xbow.core.option import documented
from xbow.core.settings import ColumnOptions, Settings
from xbow.inputs.bags import read_bag_file
from xbow.schema.schema import Needs
from xbow.tasks.bags import Bags
from xbow.tasks.job import working
from xbow.tasks.options import PathLike


@documented(ColumnOptions)
def read_bags(path: PathLike, **options: Any) -> Bags:
    """Read a file of bags in any format that xbow writes, or any table with a row for each bag.

    Parameters
    ----------
    path
        The file.
    {options}

    Examples
    --------
    >>> import xbow
    >>> xbow.bag("examples/test.csv", size=8, output="bags.parquet")
    <Bags: 6 by 8>
    >>> xbow.read_bags("bags.parquet").columns[:2]
    ['word 0', 'word 1']
    """
    ColumnOptions.of(options)
    with working(None):
        return Bags.of(read_bag_file(os.fspath(path), Settings.of(options), Needs()))
