"""Installs conda-forge packages on a machine that has no conda."""

import argparse
import asyncio
import os

import rattler


async def fetch(prefix: str, specs: list[str], with_dependencies: bool, platform: str) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        platforms=[platform, "noarch"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    if not with_dependencies:
        names = {spec.partition("=")[0] for spec in specs}
        records = [record for record in records if record.name.normalized in names]
    await rattler.install(records, target_prefix=prefix, show_progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix")
    parser.add_argument("--no-deps", action="store_true")
    parser.add_argument("--platform", default=str(rattler.Platform.current()))
    parser.add_argument("specs", nargs="+")
    arguments = parser.parse_args()
    asyncio.run(fetch(arguments.prefix, arguments.specs, not arguments.no_deps, arguments.platform))
    # rattler's threads may still be running, and can crash an interpreter that is shutting down.
    os._exit(0)


if __name__ == "__main__":
    main()
