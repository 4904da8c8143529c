"""The static library, for Conan 2: `conan create packaging/conan`."""

import re
from pathlib import Path
from typing import Any, ClassVar

from conan import ConanFile
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout
from conan.tools.files import copy, rmdir

SOURCES = (
    "CMakeLists.txt",
    "LICENSE",
    "cmake/*",
    "dispatch/*",
    "include/*",
    "integrations/*",
    "src/*",
)


class Lanewise(ConanFile):  # type: ignore[misc]
    name = "lanewise"
    description = "SIMD kernels with the same bits on every ISA"
    license = "Apache-2.0"
    package_type = "static-library"
    # Conan replaces these two with objects.
    settings: Any = "os", "arch", "compiler", "build_type"
    options: ClassVar[Any] = {"isas": [None, "ANY"]}
    options_description: ClassVar = {"isas": "The ISA levels beside portable, as in avx2;avx512"}

    def set_version(self) -> None:
        text = (Path(self.recipe_folder).parents[1] / "CMakeLists.txt").read_text()
        self.version = re.findall(r"project\(lanewise VERSION (\S+)", text)[0]

    def export_sources(self) -> None:
        for pattern in SOURCES:
            copy(self, pattern, Path(self.recipe_folder).parents[1], self.export_sources_folder)

    def requirements(self) -> None:
        self.requires("highway/[>=1.4]", libs=False, visible=False)  # Only its headers are used.

    def configure(self) -> None:
        self.settings.rm_safe("compiler.cppstd")  # It builds as C++20, and serves any program.

    def layout(self) -> None:
        cmake_layout(self)

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        toolchain.cache_variables |= {
            "LANEWISE_BUILD_CLI": False,
            "LANEWISE_FETCH": False,
            "LANEWISE_ISAS": str(self.options.isas or ""),
        }
        toolchain.generate()

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self) -> None:
        CMake(self).install()
        copy(self, "LICENSE", self.source_folder, Path(self.package_folder, "licenses"))
        for folder in ("lib/cmake", "lib/pkgconfig", "share"):  # Conan writes its own.
            rmdir(self, Path(self.package_folder, folder))
        for library in Path(self.package_folder).glob("lib/liblanewise_cblas.[!a]*"):
            library.unlink()  # A linker would prefer it to the static one.

    def package_info(self) -> None:
        library, cblas = self.cpp_info.components["lanewise"], self.cpp_info.components["cblas"]
        library.libs = ["lanewise"]
        library.system_libs = {"Linux": ["m", "pthread"], "Windows": ["advapi32"]}.get(
            str(self.settings.os), []
        )
        cblas.libs, cblas.requires = ["lanewise_cblas"], ["lanewise"]
        if self.settings.os == "Macos":
            cblas.exelinkflags = cblas.sharedlinkflags = ["-Wl,-U,_cblas_xerbla", "-Wl,-U,_xerbla_"]
        self.cpp_info.set_property("cmake_target_name", "lanewise::all")
        library.set_property("cmake_target_name", "lanewise::lanewise")
