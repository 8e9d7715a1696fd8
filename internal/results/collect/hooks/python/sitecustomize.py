"""Every Python program of a gate loads this first. It follows unittest's runner, if the program ever imports that."""
import importlib.machinery
import importlib.util
import os
import sys


class FollowUnittest:
    def find_spec(self, name, path, target=None):
        if name != "unittest.runner":
            return None
        sys.meta_path.remove(self)
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def load_and_follow(module):
            load(module)
            ralph_tests.follow_unittest(module.TextTestRunner)

        spec.loader.exec_module = load_and_follow
        return spec


import ralph_tests

sys.meta_path.insert(0, FollowUnittest())

# This file hides any other of its name, which must run all the same.
hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", [p for p in sys.path if p != os.path.dirname(__file__)])
if hidden:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))
