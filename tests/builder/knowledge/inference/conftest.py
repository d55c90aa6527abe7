import sys

# pandas is installed with the code interpreter, which needs Linux.
if sys.platform != "linux":
    collect_ignore = ["test_like_pandas.py"]
