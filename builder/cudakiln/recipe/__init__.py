"""Reads what the user wrote: a recipe, and the lock file beside it.

`load.load_recipe` is the way in, for a file or a catalog name. It reports all of a recipe's
problems at once, each with its line. `lockfile.current_lock` gives the lock unless it is stale.
`folder.recipe_in` finds the recipe at the top of a project.
"""
