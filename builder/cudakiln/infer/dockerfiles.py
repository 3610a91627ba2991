"""Finds a project's Dockerfiles, and chooses the one that describes its work on a GPU."""

import re
from pathlib import PurePosixPath

from cudakiln.infer.evidence import Evidence
from cudakiln.infer.notes import Where
from cudakiln.infer.project import Project
from cudakiln.infer.purposes import FOR_ANOTHER_MACHINE, FOR_THE_GPU, FOR_UPKEEP
from cudakiln.infer.readers.dockerfile import Stage, read_dockerfile
from cudakiln.infer.readers.places import Places
from cudakiln.infer.tables import framework_of

_NAME = re.compile(r"(?:.*[._-])?(?:docker|container)file(?:[._-].*)?|.*\.docker")
_OTHER_KINDS = (".md", ".rst", ".py", ".sh", ".yml", ".yaml", ".json", ".j2", ".dockerignore")
_USUAL_FOLDER = re.compile(r"\.$|(?:docker|container|env|install|build|setup|script|tool|util)")
_FOR_SERVING = re.compile(r"serv|deploy|web|frontend|infer|(?<![a-z])(?:api|app|ui)(?![a-z])")
_DEEPEST = 3
_MOST = 30


def is_dockerfile(file: str) -> bool:
    name = PurePosixPath(file).name.lower()
    return bool(_NAME.fullmatch(name)) and not name.endswith(_OTHER_KINDS)


def read_best_dockerfile(project: Project) -> Stage:
    """What the best Dockerfile builds, or an empty image. Its notes name the others."""
    files = [f for f in project.own_files if f.count("/") <= _DEEPEST and is_dockerfile(f)]
    images = {file: read_dockerfile(project, file) for file in files[:_MOST]}
    fitting = [file for file, image in images.items() if _is_for_the_project(file, image)]
    best = min(fitting, key=lambda file: _rank(file, images[file]), default=None)
    image = images[best] if best else Stage(Evidence(), Places(project.root))
    for file in files:
        if file != best:
            why = f"an alternative to {best}" if file in fitting else "for another purpose"
            reason = f"{why}; give a file as PATH to use it instead"
            image.found.notes.changed(Where("."), "Did not use", file, reason)
    return image


def _has_framework(image: Stage) -> bool:
    return any(framework_of(each.name) for each in image.found.dependencies)


def _is_for_the_project(file: str, image: Stage) -> bool:
    folder = str(PurePosixPath(file.lower()).parent)
    if _USUAL_FOLDER.match(folder):
        return True
    return file.count("/") == 1 and _has_framework(image) and not FOR_UPKEEP.search(folder)


def _rank(file: str, image: Stage) -> tuple[object, ...]:
    name = file.lower()
    return (
        bool(FOR_ANOTHER_MACHINE.search(name)),
        not (_has_framework(image) or image.lists),
        bool(_FOR_SERVING.search(name)),
        bool(FOR_UPKEEP.search(name)),
        not (FOR_THE_GPU.search(name) or image.image.statements),
        name.count("/"),
        len(name),
    )
