"""A source package's metadata, from what guest/describe.py found in it."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cudakiln.infer.readers.manifests import table_requirement
from cudakiln.infer.readers.specs import read_range
from cudakiln.lock.pypi.metadata import Metadata, NoMetadata, parse_core_metadata

_DISTRIBUTION_OF_IMPORT = {"skbuild": "scikit-build", "yaml": "pyyaml", "cv2": "opencv-python"}


def source_metadata(label: str, found: Mapping[str, Any]) -> Metadata:
    try:
        pyproject = tomllib.loads(found["pyproject"] or "")
    except tomllib.TOMLDecodeError as error:
        raise NoMetadata(f"The pyproject.toml of {label} is not valid TOML: {error}") from None
    project = pyproject.get("project", {})
    poetry = pyproject.get("tool", {}).get("poetry", {})
    setup = found["setup"] or {}
    published = parse_core_metadata(found["pkg_info"] or "")
    declared = _declared(pyproject, found["files"])
    if declared is not None and ("dependencies" in project or not published.requires):
        requires = tuple(_with_markers(declared))
    elif "dependencies" in project.get("dynamic", ()) and not setup and not found["pkg_info"]:
        raise NoMetadata(
            f"{label} computes its dependencies as it builds, so they cannot be locked. "
            "List them under `dependencies` in the [project] of its pyproject.toml."
        )
    elif project and not setup and not published.requires:
        requires = tuple(_with_markers(project.get("optional-dependencies", {})))
    elif "requires" in setup and not setup["deferred"]:
        requires = tuple(_with_markers(setup["requires"]))
    elif found["pkg_info"]:
        # It was written under its author's Python, so it is only the last resort.
        requires = published.requires or tuple(_with_markers(_sections(found["requires_txt"])))
    elif "failure" in setup:
        raise NoMetadata(f"The setup.py of {label} failed:\n{setup['failure'].strip()}")
    elif not setup and not pyproject:
        raise NoMetadata(f"{label} has neither a setup.py nor a pyproject.toml.")
    else:
        requires = ()
    imports = (_DISTRIBUTION_OF_IMPORT.get(name, name) for name in setup.get("imports", ()))
    return Metadata(
        name=project.get("name") or poetry.get("name") or setup.get("name") or published.name,
        requires=requires,
        requires_python=project.get("requires-python") or setup.get("requires_python"),
        build_requires=(
            *pyproject.get("build-system", {}).get("requires", ()),
            *setup.get("build_requires", ()),
            *imports,
        ),
        compiles=setup.get("compiles")
        or (found["has_native_code"] and setup.get("custom_build", True)),
        nvcc=setup.get("nvcc", ""),
    )


def _declared(
    pyproject: Mapping[str, Any], files: Mapping[str, list[str]]
) -> dict[str, list[str]] | None:
    """The requirements that pyproject.toml states, by extra, or None if it leaves them open."""
    project, tools = pyproject.get("project", {}), pyproject.get("tool", {})
    extras = dict(project.get("optional-dependencies", {}))
    if "dependencies" in project:
        return {"": project["dependencies"], **extras}
    listed = tools.get("setuptools", {}).get("dynamic", {}).get("dependencies", {}).get("file")
    names = [listed] if isinstance(listed, str) else listed
    if names and all(name in files for name in names):
        return {"": [line for name in names for line in files[name]], **extras}
    # Many a project keeps Poetry's table beside the setup.py that builds it.
    if "poetry" in pyproject.get("build-system", {}).get("build-backend", ""):
        return {"": list(_poetry_requirements(tools.get("poetry", {}))), **extras}
    return None


def _poetry_requirements(poetry: Mapping[str, Any]) -> Iterator[str]:
    """Yields Poetry's dependencies in pip's syntax, but for the optional ones.

    One that may come from another index, or from a folder, is given an address, so that PyPI's
    package of its name is taken only where the recipe says so.
    """
    indexes = [each for each in poetry.get("source", ()) if "url" in each]
    serves_all = any(each.get("priority") != "explicit" for each in indexes)
    for name, value in poetry.get("dependencies", {}).items():
        for entry in value if isinstance(value, list) else [value]:
            options = entry if isinstance(entry, dict) else {"version": entry}
            if name == "python" or options.get("optional"):
                continue
            named = options.get("source", "pypi").lower() != "pypi"
            elsewhere = serves_all or named or options.keys() & {"git", "path", "url", "file"}
            stated = {key: options[key] for key in ("version", "extras") if key in options}
            wanted = f"{name} @ file:elsewhere " if elsewhere else table_requirement(name, stated)
            marker = " and ".join(f"({each})" for each in _poetry_markers(options))
            yield f"{wanted}; {marker}" if marker else wanted


def _poetry_markers(options: Mapping[str, Any]) -> Iterator[str]:
    for clause in read_range(options.get("python", "")) or ():
        yield f'python_full_version {clause.operator} "{clause.version}"'
    if "platform" in options:
        yield f'sys_platform == "{options["platform"]}"'
    if "markers" in options:
        yield options["markers"]


def _sections(requires_txt: str | None) -> dict[str, list[str]]:
    parts = re.split(r"^\[(.*)\]$", requires_txt or "", flags=re.MULTILINE)
    return {key: body.split("\n") for key, body in zip(["", *parts[1::2]], parts[::2], strict=True)}


def _with_markers(sections: Mapping[str, Iterable[str]]) -> Iterator[str]:
    """Yields each section's requirements, with the section's extra and marker as their marker.

    setuptools keys its sections `EXTRA:MARKER`, either of which may be empty.
    """
    for key, requirements in sections.items():
        extra, _, condition = key.partition(":")
        for requirement in filter(str.strip, requirements):
            wanted, _, own = requirement.partition(";")
            markers = (own.strip(), condition, extra and f'extra == "{extra}"')
            marker = " and ".join(f"({part})" for part in markers if part)
            yield f"{wanted}; {marker}" if marker else wanted
