"""python tools/run_recipe.py RECIPE [key=value ...], the same as `medcls run`."""

import sys

from medcls.cli import main

main(["run", *sys.argv[1:]])
