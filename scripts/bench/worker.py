"""Calls the function that `Bench.call` has pickled, and prints its value."""

import json
import pickle
import sys
from pathlib import Path

from mpiapp.bsp.launch import is_first

if __name__ == "__main__":
    function, arguments = pickle.loads(Path(sys.argv[1]).read_bytes())
    value = function(*arguments)
    if is_first():
        print(json.dumps(value))
