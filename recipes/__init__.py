"""The shipped recipes; installed as `medcls.recipes`."""
