"""Entry point for pip; the metadata is in setup.cfg, and colcon builds from CMakeLists.txt."""

import os
from configparser import ConfigParser

from setuptools import setup

config = ConfigParser()
config.read("setup.cfg")
requirements = config["options"]["install_requires"].split()
# ROS and JetPack bring their own OpenCV, which pip cannot see. Everywhere else it has to be installed.
if "ROS_DISTRO" not in os.environ:
    requirements.append(f"{config['options.extras_require']['opencv'].strip()}; 'tegra' not in platform_release")

setup(install_requires=requirements)
