# For rattler-build: rattler-build build --recipe packaging/conda
context:
  version: "0.2.0"

recipe:
  name: lanewise
  version: ${{ version }}

source:
  path: ../..

build:
  skip: not linux

outputs:
  - package:
      name: liblanewise
    build:
      script:
        env:
          LANEWISE_ISAS: ${{ env.get("LANEWISE_ISAS", default="") }}
        content:
          - cmake -G Ninja -B build $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX="$PREFIX"
            -DCMAKE_INSTALL_LIBDIR=lib -DLANEWISE_BUILD_CLI=OFF -DLANEWISE_FETCH=OFF
            -DLANEWISE_ISAS="$LANEWISE_ISAS"
          - cmake --build build --parallel "$CPU_COUNT" --target install
    requirements:
      build:
        - ${{ compiler("cxx") }}
        - ${{ stdlib("c") }}
        - cmake >=3.22
        - ninja
      host:
        - libhwy >=1.4
      ignore_run_exports:
        from_package: [libhwy] # Only its headers are used.
    tests:
      - package_contents:
          include: [lanewise/lanewise.h]
          files: [lib/liblanewise.a, lib/cmake/lanewise/lanewise-config.cmake]

  - package:
      name: lanewise
    build:
      script:
        env:
          LANEWISE_ISAS: ${{ env.get("LANEWISE_ISAS", default="") }}
        content:
          - $PYTHON -m pip install --no-deps --no-build-isolation -Cwheel.py-api=
            -Ccmake.define.LANEWISE_FETCH=OFF -Ccmake.define.LANEWISE_ISAS="$LANEWISE_ISAS"
            -Ccmake.define.LANEWISE_ONNXRUNTIME_DIR="$PREFIX/include/onnxruntime/core/session" .
    requirements:
      build:
        - ${{ compiler("cxx") }}
        - ${{ stdlib("c") }}
        - cmake >=3.22
        - ninja
      host:
        - cli11 2.*
        - libboost-headers
        - libhwy >=1.4
        - nanobind >=2.10,<4
        - nlohmann_json 3.*
        - numpy >=2
        - onnxruntime-cpp 1.24.* *cpu*
        - pip
        - python
        - scikit-build-core >=0.11
      run:
        - ml_dtypes
        - python
        - threadpoolctl >=3.3
      ignore_run_exports:
        from_package: [libhwy, onnxruntime-cpp]
    tests:
      - script:
          - lanewise verify
          - python -c "import lanewise as lw; assert list(lw.exp([0.0])) == [1]"

about:
  summary: SIMD kernels with the same bits on every ISA
  license: Apache-2.0
  license_file: LICENSE
