"""Turn a user's file into features and a target, in three stages.

1. `_formats` reads the file. Text and workbooks become a `Grid` of text cells. ARFF, Parquet and
   LIBSVM declare their columns, so they skip the next stage.
2. `_finding` finds the `Table` in a grid, below its titles and above its totals.
3. `_columns` gives each column its kind, by trying the `_notations` of numbers, dates and times.

`_dataset` then picks the target and the features, by the rules in `_roles`.
"""

from fastlearn.cli.io._dataset import Dataset, dataset_of_frame, read_dataset

__all__ = ["Dataset", "dataset_of_frame", "read_dataset"]
