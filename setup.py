"""Entry point for pip; the metadata is in setup.cfg, and colcon builds from CMakeLists.txt."""

from setuptools import setup

setup()
