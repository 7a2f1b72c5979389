"""Compiles little.proto to a descriptor. Unlike generated Python, that loads in every version of protobuf."""
from pathlib import Path

from grpc_tools import protoc
from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithDescriptor(build_py):
    def run(self) -> None:
        super().run()
        package = Path("little") if self.editable_mode else Path(self.build_lib, "little")
        if protoc.main(["protoc", "-I.", f"--descriptor_set_out={package / 'little.descriptor'}", "little.proto"]):
            raise RuntimeError("protoc failed on little.proto")


setup(cmdclass={"build_py": BuildWithDescriptor})
