"""Installs fairseq_compatibility.pth beside the packages, which pyproject.toml cannot ask for."""

from distutils.command.install_data import install_data
from setuptools import Distribution, setup


class InstallBesidePackages(install_data):
    def finalize_options(self) -> None:
        self.set_undefined_options("install", ("install_lib", "install_dir"))
        super().finalize_options()


class DistributionWithData(Distribution):
    has_data = Distribution.has_data_files  # the name that an editable install asks for


setup(
    data_files=[("", ["fairseq_compatibility.pth"])],
    cmdclass={"install_data": InstallBesidePackages},
    distclass=DistributionWithData,
)
