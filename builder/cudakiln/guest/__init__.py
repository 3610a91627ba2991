"""Code that runs inside an image, on any Python from 2.7, with only the standard library.

`checks/start.py` starts the checks, and `describe.py` reads a source package's requirements.
`editable.py` imports a project from its mounted folder, and `gather.py` keeps what its build made.
A framework's probes run there too, and are kept in that framework's folder.
"""
