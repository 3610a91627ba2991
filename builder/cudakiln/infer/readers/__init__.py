"""One reader for each kind of file in a project. They report what a file says as `Evidence`.

survey.py, dependency_files.py and dockerfiles.py choose the reader for a file. Which statement to
believe is decided later, in weighing.py. Commands, wherever they are written, are parsed by
shell.py and followed by commands.py.
"""
