"""Packs pycaffe, which has no setup.py, once cmake has put the compiled module in it."""

import sys

from setuptools import find_packages, setup

setup(
    name="caffe",
    version="1.0.0",
    packages=find_packages(include=["caffe", "caffe.*"], exclude=["caffe.test"]),
    package_data={"caffe": ["_caffe.so", "imagenet/*"]},
    py_modules=["_installed_caffe"],
    data_files=[("lib/python%d.%d/site-packages" % sys.version_info[:2], ["installed_caffe.pth"])],
)
